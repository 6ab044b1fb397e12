#pragma once

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ringbuffer_sink.h>

#include <memory>
#include <string>
#include <vector>

/// A logger whose lines a test can read, as `level message`.
struct log_capture {
  log_capture() {
    logger->set_formatter(
        std::make_unique<spdlog::pattern_formatter>("%l %v", spdlog::pattern_time_type::local, ""));
  }

  [[nodiscard]] std::vector<std::string> lines() const { return sink->last_formatted(); }

  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> sink =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>("test", sink);
};
