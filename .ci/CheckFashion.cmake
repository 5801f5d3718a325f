# Holds the JSON of `course run` on Fashion-MNIST, in the file RESULTS, to what the README promises.
file(READ "${RESULTS}" results)

string(JSON epochs LENGTH "${results}" final epoch_seconds)
string(JSON accuracy GET "${results}" final test_accuracy)
if(NOT epochs EQUAL 5 OR NOT accuracy GREATER_EQUAL 0.855)
    message(FATAL_ERROR "accuracy ${accuracy} after ${epochs} epochs; wanted 0.855 after 5")
endif()

string(JSON count LENGTH "${results}" stages)
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
    string(JSON chapter GET "${results}" stages ${index} chapter)
    string(JSON status GET "${results}" stages ${index} status)
    if(NOT status STREQUAL "ok")
        message(FATAL_ERROR "the stage of ${chapter} is ${status}")
    endif()
endforeach()
