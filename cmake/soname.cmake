# A program holds the headers' inline code, so any change to that code is a change of ABI. The SONAME
# therefore ends in the headers' fingerprint, and the file is named after it, so that two libraries
# with different ABIs can be installed side by side.
set(fingerprint_header ${PROJECT_SOURCE_DIR}/include/tickwheel/detail/support/fingerprint.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fingerprint_header})
file(READ ${fingerprint_header} fingerprint)
string(REGEX REPLACE ".*fingerprint = 0x([0-9a-f]+);.*" "\\1" fingerprint "${fingerprint}")
set_target_properties(tickwheel PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}.${fingerprint}
  # macOS takes only numbers here.
  MACHO_COMPATIBILITY_VERSION ${PROJECT_VERSION}
  MACHO_CURRENT_VERSION ${PROJECT_VERSION})
