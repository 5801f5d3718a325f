// Starting up: the machine that the GPUSIM_ variables ask for.
#include "driver/driver.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The limits are the architecture's. The counts and sizes are of a T4, an A100, an RTX 4060 and an
// H100.
static const sim_architecture architectures[] = {
    {75, 40, 1024, 16, 64 << 10, 64 << 10, 4 << 20, 16},
    {80, 108, 2048, 32, 164 << 10, 163 << 10, 40 << 20, 40},
    {89, 24, 1536, 24, 100 << 10, 99 << 10, 24 << 20, 8},
    {90, 132, 2048, 32, 228 << 10, 227 << 10, 50 << 20, 80},
};

// It must accept the PTX of the toolkit that it was built with.
#if CUDA_VERSION > 13000
enum { NEWEST_DRIVER = CUDA_VERSION };
#else
enum { NEWEST_DRIVER = 13000 };
#endif

static sim_settings settings;
static bool initialized;

// Leaves `value` alone if the variable is unset or empty. K, M and G multiply, if `sized`.
static bool read_number(const char *name, uint64_t low, uint64_t high, bool sized,
                        uint64_t *value) {
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    static const char units[] = "KMG";
    const char *unit = sized && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || errno || end[unit != NULL] || number > high >> shift ||
        number << shift < low)
        return false;
    *value = number << shift;
    return true;
}

static bool refuse(const char *name, const char *wanted) {
    fprintf(stderr, "gpusim: %s is \"%s\", but it must be %s\n", name, getenv(name), wanted);
    return false;
}

static int newest_ptx(int driver_version) {
    int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    // CUDA 12.4 brought PTX 8.4, and so on, except that 12.6 has 8.5 and 12.9 has 8.8.
    if (major == 12 && (minor == 6 || minor == 9))
        minor--;
    return (major - 4) * 10 + (minor < 9 ? minor : 9);
}

static bool read_settings(void) {
    uint64_t devices = 2, number = 90, version = NEWEST_DRIVER, counters = 0, layout = 0, peers = 1;
    if (!read_number("GPUSIM_DEVICES", 0, SIM_MAX_DEVICES, false, &devices))
        return refuse("GPUSIM_DEVICES", "a number from 0 to 16");
    const sim_architecture *architecture = NULL;
    if (read_number("GPUSIM_ARCH", 0, 1000, false, &number))
        for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
            if (architectures[i].number == (int)number)
                architecture = &architectures[i];
    if (!architecture)
        return refuse("GPUSIM_ARCH", "75, 80, 89 or 90");
    uint64_t memory = (uint64_t)architecture->memory_gib << 30;
    if (!read_number("GPUSIM_MEMORY", 1, UINT64_C(1) << 40, true, &memory))
        return refuse("GPUSIM_MEMORY", "a size such as 65536, 64K, 512M or 8G, up to 1024G");
    if (!read_number("GPUSIM_DRIVER_VERSION", 11000, 99990, false, &version))
        return refuse("GPUSIM_DRIVER_VERSION", "a CUDA version from 11000 on: 12040 is 12.4");
    if (!read_number("GPUSIM_COUNTERS", 0, 1, false, &counters))
        return refuse("GPUSIM_COUNTERS", "0 or 1");
    if (!read_number("GPUSIM_WMMA_LAYOUT", 0, 1, false, &layout))
        return refuse("GPUSIM_WMMA_LAYOUT", "0 or 1");
    if (!read_number("GPUSIM_PEER_ACCESS", 0, 1, false, &peers))
        return refuse("GPUSIM_PEER_ACCESS", "0 or 1");
    settings = (sim_settings){.architecture = architecture,
                              .devices = (int)devices,
                              .driver_version = (int)version,
                              .newest_ptx = newest_ptx((int)version),
                              .wmma_layout = (int)layout,
                              .memory = memory,
                              .print_counters = counters,
                              .has_peer_access = peers};
    const char *name = getenv("GPUSIM_NAME");
    if (name && *name)
        snprintf(settings.name, sizeof settings.name, "%s", name);
    else
        snprintf(settings.name, sizeof settings.name, "gpusim sm_%d", architecture->number);
    return true;
}

const sim_settings *sim_machine(void) {
    return initialized || read_settings() ? &settings : NULL;
}

CUresult sim_ready(void) {
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    return sim_in_callback() ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

CUresult sim_check_device(CUdevice device) {
    SIM_TRY(sim_ready());
    return device >= 0 && device < settings.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned int Flags) {
    SIM_LOCK();
    SIM_REQUIRE(Flags == 0 && sim_machine());
    initialized = settings.devices > 0;
    return initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    SIM_LOCK();
    SIM_REQUIRE(driverVersion && sim_machine());
    *driverVersion = settings.driver_version;
    return CUDA_SUCCESS;
}
