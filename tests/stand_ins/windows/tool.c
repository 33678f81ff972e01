/* Stands in for Microsoft's programs, and acts by the name that it is run under.
 *
 *   cl.exe, link.exe, lib.exe   Clang's and LLD's MSVC modes, as the toolset that their folder names
 *   vswhere.exe                 the JSON files beside it
 *   nvcc.exe, rocm-sdk.exe      for versions that cannot be had: the answer recorded for the first argument
 *   shell.exe COMMAND...        runs it with each SHELL_X as X, since Wine resets PATH and ProgramFiles
 */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

enum { longest_line = 32768 };
static wchar_t own_path[longest_line];
static wchar_t line[longest_line];

/* The command line as it was typed, without the program. */
static const wchar_t* own_arguments(void) {
  const wchar_t* rest = GetCommandLineW();
  for (int quoted = 0; *rest && (quoted || *rest != L' '); ++rest) quoted ^= *rest == L'"';
  while (*rest == L' ') ++rest;
  return rest;
}

static int run_line(void) {
  STARTUPINFOW startup = {.cb = sizeof startup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION child;
  DWORD status = 1;
  fflush(NULL);
  if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) return 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  return (int)status;
}

static int has_option(int argc, wchar_t** argv, const wchar_t* name) {
  for (int i = 1; i < argc; ++i)
    if ((argv[i][0] == L'-' || argv[i][0] == L'/') && wcscmp(argv[i] + 1, name) == 0) return i;
  return 0;
}

static int has_suffix(const wchar_t* word, const wchar_t* suffix) {
  const wchar_t* dot = wcsrchr(word, L'.');
  return dot && _wcsicmp(dot, suffix) == 0;
}

/* The real cl prints the name of each source, even with /nologo. */
static void echo_source_name(const wchar_t* word, FILE* stream) {
  if (!has_suffix(word, L".cpp") && !has_suffix(word, L".c")) return;
  const wchar_t* name = word;
  for (const wchar_t* each = word; *each; ++each)
    if (*each == L'\\' || *each == L'/') name = each + 1;
  fprintf(stream, "%ls\n", name);
}

/* LLD takes an archive with no members, and the real linker does not. */
static int refuse_empty_library(int argc, wchar_t** argv) {
  for (int i = 1; i < argc; ++i) {
    WIN32_FILE_ATTRIBUTE_DATA file;
    if (has_suffix(argv[i], L".lib") && GetFileAttributesExW(argv[i], GetFileExInfoStandard, &file) &&
        file.nFileSizeLow == 8)
      return printf("%ls : fatal error LNK1107: invalid or corrupt file: cannot read at 0x8\n", argv[i]) > 0;
  }
  return 0;
}

static int cl(int argc, wchar_t** argv) {
  int minor = 0;
  int build = 0;
  swscanf(wcsstr(own_path, L"\\MSVC\\"), L"\\MSVC\\14.%d.%d", &minor, &build);
  const int x86 = wcsstr(own_path, L"\\x86\\cl.exe") != NULL;
  if (!has_option(argc, argv, L"nologo") && !wcschr(own_arguments(), L'@'))
    fprintf(stderr, "Microsoft (R) C/C++ Optimizing Compiler Version 19.%d.%d for %s\n\n", minor, build,
            x86 ? "x86" : "x64");
  if (argc == 1 && _wgetenv(L"CL")) {
    fputs("cl : Command line error D8003 : missing source filename\n", stderr);
    return 2;
  }
  if (argc == 1) return puts("usage: cl [ option... ] filename... [ /link linkoption... ]") < 0;
  for (int i = 1; i < argc; ++i) {
    /* Clang would take GCC's warning flags. */
    if (wcsncmp(argv[i], L"-W", 2) == 0 && iswlower(argv[i][2]) && wcscmp(argv[i], L"-Wall") != 0) {
      fprintf(stderr, "cl : Command line error D8021 : invalid numeric argument '/%ls'\n", argv[i] + 1);
      return 2;
    }
    if (wcsncmp(argv[i], L"-std=", 5) == 0 || wcscmp(argv[i], L"-fopenmp") == 0)
      fprintf(stderr, "cl : Command line warning D9002 : ignoring unknown option '%ls'\n", argv[i]);
    echo_source_name(argv[i], has_option(argc, argv, L"E") ? stderr : stdout);
  }
  /* nvcc names the output after a response file that ends in -link, which Clang applies to all the rest. */
  const wchar_t* output = wcsstr(own_arguments(), L" -Fe");
  swprintf(line, longest_line,
           L"\"%s\" clang --driver-mode=cl %s -fms-compatibility-version=19.%d.%d -nobuiltininc -w "
           L"-U__clang__ -U__clang_major__ -U__llvm__ -Xclang -fuse-line-directives "
           L"/Zc:threadSafeInit- -Xclang -fkeep-persistent-storage-variables %ls %ls",
           ZIG, x86 ? "-m32" : "-m64", minor, build, output ? output : L"", own_arguments());
  return run_line();
}

static int print_file(const wchar_t* name, int utf8) {
  FILE* answer = _wfopen(name, L"rb");
  if (!answer) return 1;
  _setmode(1, _O_BINARY);
  for (int c; (c = fgetc(answer)) != EOF;) putchar(utf8 || c < 128 ? c : '?');
  return 0;
}

static int vswhere(int argc, wchar_t** argv) {
  const int format = has_option(argc, argv, L"format");
  if (!format || format + 1 == argc || wcscmp(argv[format + 1], L"json") != 0) return 87;
  /* The real one leaves out Build Tools and previews unless it is asked for them. */
  const int products = has_option(argc, argv, L"products");
  const int every = products && products + 1 < argc && wcscmp(argv[products + 1], L"*") == 0;
  swprintf(line, longest_line, L"%ls.%s%s.json", own_path, every ? "every" : "editions",
           has_option(argc, argv, L"prerelease") ? "-prerelease" : "");
  return print_file(line, has_option(argc, argv, L"utf8"));
}

static int shell(void) {
  for (wchar_t* entry = GetEnvironmentStringsW(); *entry;) {
    wchar_t* next = entry + wcslen(entry) + 1;
    if (wcsncmp(entry, L"SHELL_", 6) == 0) {
      wchar_t* equals = wcschr(entry, L'=');
      *equals = L'\0';
      /* The script that starts Wine drops a name with parentheses. */
      const int x86 = wcscmp(entry, L"SHELL_ProgramFilesX86") == 0;
      SetEnvironmentVariableW(x86 ? L"ProgramFiles(x86)" : entry + 6, equals + 1);
      SetEnvironmentVariableW(entry, NULL);
    }
    entry = next;
  }
  wcscpy(line, own_arguments());
  return run_line();
}

int wmain(int argc, wchar_t** argv) {
  GetModuleFileNameW(NULL, own_path, longest_line);
  const wchar_t* name = wcsrchr(own_path, L'\\') + 1;
  if (_wcsicmp(name, L"cl.exe") == 0) return cl(argc, argv);
  if (_wcsicmp(name, L"vswhere.exe") == 0) return vswhere(argc, argv);
  if (_wcsicmp(name, L"shell.exe") == 0) return shell();
  if (_wcsicmp(name, L"link.exe") == 0 || _wcsicmp(name, L"lib.exe") == 0) {
    if (refuse_empty_library(argc, argv)) return 1107;
    const char* verb = _wcsicmp(name, L"lib.exe") == 0 ? "lib" : "lld-link";
    swprintf(line, longest_line, L"\"%s\" %s %ls", ZIG, verb, own_arguments());
    return run_line();
  }
  swprintf(line, longest_line, L"%ls.%ls.txt", own_path, argc > 1 ? argv[1] : L"");
  return print_file(line, 1);
}
