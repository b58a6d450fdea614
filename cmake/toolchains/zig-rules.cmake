# The host's ar cannot index Mach-O files.
set(CMAKE_CXX_ARCHIVE_CREATE "${LANEWISE_ZIG} ar --format=darwin qcs <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_APPEND "${LANEWISE_ZIG} ar --format=darwin qs <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_FINISH "")
