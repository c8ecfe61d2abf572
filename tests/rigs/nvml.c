/* Stands in for NVML: one hot GPU, on a narrow link, with memory errors. 0 means success. */
#include <stdlib.h>

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **gpu) { *gpu = (void *)1; return 0; }
int nvmlDeviceGetUtilizationRates(void *gpu, unsigned *rates) { rates[0] = getenv("GPU_IS_BUSY") ? 90 : 0; rates[1] = 0; return 0; }
int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, unsigned long long *bits) { *bits = 0x40; return 0; }
int nvmlDeviceGetCurrPcieLinkGeneration(void *gpu, unsigned *out) { *out = 4; return 0; }
int nvmlDeviceGetMaxPcieLinkGeneration(void *gpu, unsigned *out) { *out = 4; return 0; }
int nvmlDeviceGetCurrPcieLinkWidth(void *gpu, unsigned *out) { *out = 8; return 0; }
int nvmlDeviceGetMaxPcieLinkWidth(void *gpu, unsigned *out) { *out = 16; return 0; }
int nvmlDeviceGetTotalEccErrors(void *gpu, int kind, int counter, unsigned long long *out) { *out = 2; return 0; }
