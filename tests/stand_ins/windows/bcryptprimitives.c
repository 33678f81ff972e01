/* Wine 8 lacks this library, from which uv takes its random numbers. */
#include <windows.h>
/* After windows.h. */
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T size) {
  return RtlGenRandom(buffer, (ULONG)size);
}
