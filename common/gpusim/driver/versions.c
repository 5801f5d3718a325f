// Calls that have had several forms, and cuGetProcAddress, which chooses among them.
#include "driver/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// The parameters concern MPS and graphics, neither of which gpusim has.
CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags,
                        CUdevice dev) {
    (void)ctxCreateParams;
    return cuCtxCreate_v2(pctx, flags, dev);
}

CUresult cuCtxGetDevice(CUdevice *device) {
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxSynchronize(void) {
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    return cuEventElapsedTime_v2(pMilliseconds, hStart, hEnd);
}

// Any other call is its _v2 if it has one. Newest first.
static const struct {
    const char *name;
    int since;
    const char *suffix;
} forms[] = {
    {"cuCtxCreate", 12050, "_v4"},      {"cuCtxCreate", 11040, "_v3"},
    {"cuCtxGetDevice", 13000, "_v2"},   {"cuCtxGetDevice", 0, ""},
    {"cuCtxSynchronize", 13000, "_v2"}, {"cuCtxSynchronize", 0, ""},
    {"cuGetProcAddress", 12000, "_v2"}, {"cuGetProcAddress", 0, ""},
};

static void *find_form(void *library, const char *name, const char *suffix, bool per_thread) {
    static const char *const endings[] = {"_ptds", "_ptsz", ""};
    void *address = NULL;
    for (int i = per_thread ? 0 : 2; i < 3 && !address; i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s%s", name, suffix, endings[i]);
        address = dlsym(library, symbol);
    }
    return address;
}

static void *find(void *library, const char *name, int version, bool per_thread) {
    if (strncmp(name, "cu", 2) != 0)
        return NULL;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (strcmp(name, forms[i].name) == 0 && version >= forms[i].since)
            return find_form(library, name, forms[i].suffix, per_thread);
    void *address = find_form(library, name, "_v2", per_thread);
    return address ? address : find_form(library, name, "", per_thread);
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    int version;
    SIM_TRY(cuDriverGetVersion(&version));
    SIM_REQUIRE(symbol && pfn && cudaVersion <= version);
    // The library's own table of symbols is the one list of what it offers.
    Dl_info self;
    void *library = dladdr(forms, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return CUDA_ERROR_OPERATING_SYSTEM;
    *pfn =
        find(library, symbol, cudaVersion, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    dlclose(library);
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags) {
    SIM_TRY(cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL));
    return *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// NVIDIA's own libraries ask for tables of undocumented functions. NVRTC calls this without
// checking that it exists, and does without its cache if it is refused.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    SIM_REQUIRE(ppExportTable && pExportTableId);
    *ppExportTable = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
