// Mapping a file, with mmap.
#include "base/mapping.h"

#include "base/alloc.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

gr_mapping *gr_map_file(FILE *file, uint64_t size, gr_error *error) {
    // mmap accepts a range that passes the file's end, and the first read there kills the process.
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && (uint64_t)status.st_size < size) {
        gr_fail(error, GR_FORMAT, "the file has been cut short since it was opened");
        return NULL;
    }
    gr_mapping *mapping = gr_alloc(1, sizeof *mapping);
    if (!mapping) {
        gr_no_memory(error);
        return NULL;
    }
    *mapping = (gr_mapping){mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0), size};
    if (mapping->bytes != MAP_FAILED)
        return mapping;
    gr_fail(error, errno == ENOMEM ? GR_NO_MEMORY : GR_IO, "cannot map the file: %s",
            strerror(errno));
    gr_free(mapping);
    return NULL;
}

void gr_unmap_file(gr_mapping *mapping) {
    munmap((void *)mapping->bytes, mapping->size);
    gr_free(mapping);
}
