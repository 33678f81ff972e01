/* A stand-in for cl that a test can hold up, and a build tool for it. It runs on Linux and under Wine.

   cl -c X.c             adds a line to X.c.compiles, and copies X.c to X.obj
   cl -E X.c             adds a line to X.c.preprocessings
   cl build CL X.c...    starts `gpuwheel launch CL -c X.c` for all sources at once, then waits for them
   cl wait FILE          waits while FILE exists

   While X.c.hold-compiles or X.c.hold-preprocessings exists, that step waits in a child process. The build tool
   waits in the same way for hold-build. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#include <process.h>
static intptr_t start(char** argv) { return _spawnv(_P_NOWAIT, argv[0], (const char* const*)argv); }
static int finish(intptr_t child) {
  int status = 1;
  _cwait(&status, child, 0);
  return status;
}
#else
#include <sys/wait.h>
static intptr_t start(char** argv) {
  const pid_t child = fork();
  if (child == 0) _exit(execv(argv[0], argv));
  return child;
}
static int finish(intptr_t child) {
  int status = 1;
  waitpid((pid_t)child, &status, 0);
  return status;
}
#endif

static intptr_t start_waiting(char* self, char* file) { return start((char*[]){self, "wait", file, NULL}); }

static int build(int argc, char** argv) {
  intptr_t children[64] = {start_waiting(argv[0], "hold-build")};
  for (int i = 3; i < argc; ++i)
    children[i - 2] = start((char*[]){getenv("GPUWHEEL_LAUNCHER"), "launch", argv[2], "-c", argv[i], NULL});
  int failed = 0;
  for (int i = 0; i < argc - 2; ++i) failed |= finish(children[i]) != 0;
  return failed;
}

static void take_step(char* self, const char* source, const char* step) {
  char name[256];
  snprintf(name, sizeof name, "%s.hold-%s", source, step);
  const intptr_t child = access(name, F_OK) == 0 ? start_waiting(self, name) : 0;
  snprintf(name, sizeof name, "%s.%s", source, step);
  FILE* log = fopen(name, "ab");
  fputs("began\n", log);
  fclose(log);
  if (child != 0) finish(child);
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "build") == 0) return build(argc, argv);
  if (strcmp(argv[1], "wait") == 0) {
    while (access(argv[2], F_OK) == 0) usleep(50000);
    return 0;
  }
  const int compiles = strcmp(argv[1], "-c") == 0;
  take_step(argv[0], argv[2], compiles ? "compiles" : "preprocessings");
  if (!compiles) return 0;
  char object[256], text[256];
  snprintf(object, sizeof object, "%.*s.obj", (int)strlen(argv[2]) - 2, argv[2]);
  return fwrite(text, 1, fread(text, 1, sizeof text, fopen(argv[2], "rb")), fopen(object, "wb")) == 0;
}
