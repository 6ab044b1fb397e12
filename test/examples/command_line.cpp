// The examples' parsing and printing of text.

#include "common/command_line.hpp"
#include "common/console.hpp"

#include <boost/core/lightweight_test.hpp>

using namespace example;
using namespace std::chrono_literals;
using std::chrono::nanoseconds;

namespace {

std::string outcome_of(std::string_view text) try {
  return join(parse_duration(text).count());
} catch (const usage_error& error) {
  return error.what();
}

void reads(std::string_view text, nanoseconds value) {
  BOOST_TEST_EQ(outcome_of(text), join(value.count()));
}

void refuses(std::string_view text, std::string_view message) {
  BOOST_TEST_EQ(outcome_of(text), message);
}

void durations_are_read_as_people_type_them() {
  reads("30s", 30s);
  reads("30 S", 30s);
  reads(" 30\tSeconds ", 30s);
  reads("1.5m", 90s);
  reads("250ms", 250ms);
  reads("250MS", 250ms);
  reads("2 minutes", 2min);
  reads(".5s", 500ms);
  reads("0.3s", 300ms);
  reads("7ns", 7ns);
  reads("20µs", 20us);
  reads("1h30m", 90min);
  reads("1 day 2 hours", 26h);
}

void bad_durations_say_why() {
  refuses("30", R"("30" needs a unit, as in 30s or 30ms)");
  refuses("1m30", R"("1m30" needs a unit, as in 30s or 30ms)");
  refuses("3 weeks", R"("weeks" is not a unit of time; use ns, us, ms, s, m, h or d)");
  refuses("1,5s", R"("1,5s" has a comma; write 1.5s or 1500ms)");
  refuses("-1s", R"("-1s" is negative; a duration must be above zero)");
  refuses("0s", R"("0s" is too short; a duration must be above zero)");
  refuses("99999999999999999999d", R"("99999999999999999999d" is too long; the most is ten years)");
  for (const char* text : {"", "s", "soon", "nan s", "1.2.3s", ".s"}) {
    refuses(text, join('"', text, "\" is not a duration; write one such as 250ms, 30s or 1.5m"));
  }
}

void numbers_stay_in_range() {
  BOOST_TEST_EQ(parse_number("1", 1, 9), 1U);
  BOOST_TEST_EQ(parse_number(" 9 ", 1, 9), 9U);
  for (const char* text : {"", "0", "10", "-1", "1.5", "2x", "18446744073709551617"}) {
    BOOST_TEST_THROWS(parse_number(text, 1, 9), usage_error);
  }
}

void every_spelling_of_an_option_works() {
  const auto idle_from = [](std::vector<std::string> words) {
    std::vector<char*> argv;
    argv.reserve(words.size());
    for (std::string& word : words) argv.push_back(word.data());
    nanoseconds idle = 1s;
    parse_command_line(static_cast<int>(argv.size()), argv.data(), "",
                       {duration_option("idle", idle, "")});
    return idle / 1s;
  };
  BOOST_TEST_EQ(idle_from({"program"}), 1);
  BOOST_TEST_EQ(idle_from({"program", "--idle=30s"}), 30);
  BOOST_TEST_EQ(idle_from({"program", "--idle", "30 S"}), 30);
  BOOST_TEST_EQ(idle_from({"program", "--idle", "2", "minutes"}), 120);
  BOOST_TEST_EQ(idle_from({"program", "--idle=2", "minutes", "--idle", "3s"}), 3);
}

void text_stays_text() {
  BOOST_TEST_EQ(printable("a\r\n\x1b[2J\x7f\xc2\x9b"), R"(a\x0d\x0a\x1b[2J\x7f\xc2\x9b)");
  BOOST_TEST_EQ(printable("naïve £5 {} %s"), "naïve £5 {} %s");
  BOOST_TEST_EQ(describe(1500ms), "1.5s");
  BOOST_TEST_EQ(describe(250ms), "250ms");
}

}  // namespace

int main() {
  durations_are_read_as_people_type_them();
  bad_durations_say_why();
  numbers_stay_in_range();
  every_spelling_of_an_option_works();
  text_stays_text();
  return boost::report_errors();
}
