// libFuzzer entry point. The environment variable PARSER selects the parser.
#include <cstdlib>

#include "parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto parse = skelbench::kParsers.at(std::getenv("PARSER"));
  parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
