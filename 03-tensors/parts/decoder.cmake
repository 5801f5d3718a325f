gradus_example(rope)
