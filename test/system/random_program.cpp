#include "model/program.hpp"

BOOST_AUTO_TEST_SUITE(random_program_tests)

BOOST_AUTO_TEST_CASE(random_programs_agree_with_the_model) {
  std::size_t checked = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::uint8_t> bytes(3000);
    std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
    try {
      checked += model::run_program(bytes);
    } catch (const std::logic_error& failure) {
      BOOST_FAIL("seed " << seed << ": " << failure.what());
    }
  }
  BOOST_TEST(checked > 40'000U);
}

BOOST_AUTO_TEST_SUITE_END()
