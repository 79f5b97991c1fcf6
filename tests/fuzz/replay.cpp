// Stands in for libFuzzer: runs each file of a folder once.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

// NOLINTNEXTLINE(readability-identifier-naming, readability-redundant-declaration)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size);

int main(int /*count*/, char** arguments) {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(arguments[1])) {
    std::cerr << entry.path() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++cases;
  }
  return cases == 0;
}
