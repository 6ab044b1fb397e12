#include "command_line.hpp"

#include "console.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iostream>

namespace example {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr std::string_view blanks = " \t";

std::string quote(std::string_view text) { return join('"', printable(text), '"'); }

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Removes what comes before `end` from `text`, and returns it.
std::string_view take(std::string_view& text, std::size_t end) {
  const std::string_view head = text.substr(0, end);
  text = trim(text.substr(head.size()));
  return head;
}

nanoseconds unit_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, nanoseconds>, 7> units{{
      {" ns nsec nanosecond nanoseconds ", 1ns},
      {" us µs μs usec microsecond microseconds ", 1us},
      {" ms msec msecs millis millisecond milliseconds ", 1ms},
      {" s sec secs second seconds ", 1s},
      {" m min mins minute minutes ", 1min},
      {" h hr hrs hour hours ", 1h},
      {" d day days ", 24h},
  }};
  std::string word = join(' ', name, ' ');
  for (char& c : word) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  for (const auto& [names, length] : units) {
    if (names.find(word) != std::string_view::npos) return length;
  }
  throw usage_error(quote(name) + " is not a unit of time; use ns, us, ms, s, m, h or d");
}

void set_from(const option& target, const std::vector<std::string>& words) {
  std::string value;
  for (const std::string& word : words) value += word + ' ';
  if (trim(value).empty()) throw usage_error(join("--", target.name, " needs a value"));
  try {
    target.set(trim(value));
  } catch (const usage_error& error) {
    throw usage_error(join("--", target.name, ": ", error.what()));
  }
}

}  // namespace

nanoseconds parse_duration(std::string_view text) {
  const auto mistake = [&](std::string_view why) { return usage_error(join(quote(text), why)); };
  std::string_view rest = trim(text);
  if (rest.starts_with('-')) throw mistake(" is negative; a duration must be above zero");
  std::chrono::duration<long double, std::nano> total{};
  do {
    const std::string_view number = take(rest, rest.find_first_not_of("0123456789."));
    const char* const end = number.data() + number.size();
    double count = 0;
    const auto [stop, failure] = std::from_chars(std::to_address(number.begin()), end, count);
    if (failure != std::errc() || stop != end) {
      throw mistake(" is not a duration; write one such as 250ms, 30s or 1.5m");
    }
    const std::string_view unit = take(rest, rest.find_first_of("0123456789. \t"));
    if (unit.empty()) throw mistake(join(" needs a unit, as in ", number, "s or ", number, "ms"));
    if (unit == ",") throw mistake(" has a comma; write 1.5s or 1500ms");
    total += static_cast<long double>(count) * unit_named(unit);
  } while (!rest.empty());
  if (total > std::chrono::years(10)) throw mistake(" is too long; the most is ten years");
  if (total < 1ns) throw mistake(" is too short; a duration must be above zero");
  return nanoseconds(std::llround(total.count()));
}

std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const std::string_view digits = trim(text);
  const char* const end = digits.data() + digits.size();
  std::uint64_t value = 0;
  const auto [stop, failure] = std::from_chars(std::to_address(digits.begin()), end, value);
  if (failure != std::errc() || stop != end || value < least || value > most) {
    throw usage_error(join(quote(text), " is not a whole number from ", least, " to ", most));
  }
  return value;
}

option duration_option(std::string name, nanoseconds& value, std::string help) {
  return {std::move(name), "TIME", std::move(help), describe(value),
          [&value](std::string_view text) { value = parse_duration(text); }};
}

bool parse_command_line(int argc, char** argv, std::string_view summary,
                        const std::vector<option>& options) {
  CLI::App app(std::string(summary), printable(argv[0]));
  app.allow_extras()->footer("A TIME is a number and a unit: 250ms, 30s, 1.5m, 2 minutes, 1h 30m.");
  for (const option& each : options) {
    // Any number of words, so that `--idle 2 minutes` needs no quotes.
    app.add_option_function<std::vector<std::string>>(
           "--" + each.name, std::bind_front(set_from, each),
           join(each.help, " (default: ", each.default_value, ')'))
        ->type_name(each.placeholder)
        ->expected(0, -1)
        ->trigger_on_parse();
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return false;
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what());
  }
  if (app.remaining_size() == 0) return true;
  const std::string unknown = app.remaining().front();
  throw usage_error("unknown option " + quote(unknown.substr(0, unknown.find('='))));
}

int report(const std::exception& error) {
  std::cerr << "error: " << printable(error.what()) << '\n';
  if (dynamic_cast<const usage_error*>(&error) == nullptr) return 1;
  std::cerr << "Try --help.\n";
  return 2;
}

}  // namespace example
