/* Stands in for MSVCRT.lib: what starts a DLL, and what the compiler's own code calls. */
typedef void (*Initialiser)(void);

#pragma section(".CRT$XCA", read)
#pragma section(".CRT$XCZ", read)
__declspec(allocate(".CRT$XCA")) static Initialiser first_initialiser;
__declspec(allocate(".CRT$XCZ")) static Initialiser last_initialiser;
#pragma comment(lib, "ucrt")
#pragma comment(lib, "ucrt-math")
#pragma comment(lib, "kernel32")

int _fltused;
unsigned long long __security_cookie = 0x2B992DDFA232;

void __security_check_cookie(unsigned long long cookie) {}
void __GSHandlerCheck(void) {}
int atexit(Initialiser function) {
  return 0;
}

/* CUDA's generated code registers each file's kernels from such an initialiser. */
int _DllMainCRTStartup(void* module, unsigned reason, void* reserved) {
  if (reason == 1)
    for (Initialiser volatile* each = &first_initialiser; each < &last_initialiser; ++each)
      if (*each) (*each)();
  return 1;
}
