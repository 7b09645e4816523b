// What the three DataStream examples share. Each is run as
//
//   TAILRACE_SECRET_HOLOGRES_PASSWORD=... example ENDPOINT DATABASE USERNAME
#pragma once

#include <tailrace/datastream.h>

#include <exception>
#include <iostream>

/// Calls `example` with the connection options, and returns the program's exit status.
inline int RunExample(int argc, char** argv, void (*example)(tailrace::Configuration)) {
  using tailrace::HologresConfigs;
  if (argc != 4) {
    std::cerr << "Arguments: ENDPOINT DATABASE USERNAME\n";
    return 2;
  }
  try {
    tailrace::Configuration config;
    config.Set(HologresConfigs::ENDPOINT, argv[1])
        .Set(HologresConfigs::DATABASE, argv[2])
        .Set(HologresConfigs::USERNAME, argv[3])
        .Set(HologresConfigs::PASSWORD, "${secret_values.HOLOGRES_PASSWORD}");
    example(config);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
