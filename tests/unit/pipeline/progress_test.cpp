#include "pipeline/progress.h"

#include <gtest/gtest.h>

namespace gpuwheel::pipeline {
namespace {

TEST(FileCounter, AddsUpExtensionsHoweverTheOutputIsCut) {
  const std::string_view output =
      "[1/2] c++ -MMD -c a.cpp -o a.o\n[2/2] nvcc -c b.cu -o b.o\r\ng++ -shared a.o b.o\n"
      "[1/3] Building CUDA object k.cu.o\n[nonsense] -c \n";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    FileCounter counter;
    counter.read(output.substr(0, cut));
    counter.read(output.substr(cut));
    EXPECT_EQ(counter.done(), 3);
    EXPECT_EQ(counter.total(), 5);
  }
}

TEST(FileCounter, CountsABuildWithoutNinja) {
  FileCounter counter;
  counter.read("g++ -fPIC -c a.cpp -o a.o -O2\ncl.exe /c /nologo /Tpb.cpp /Fob.obj\npython -c pass\n");
  EXPECT_EQ(counter.done(), 2);
  EXPECT_EQ(counter.total(), 0);
}

}  // namespace
}  // namespace gpuwheel::pipeline
