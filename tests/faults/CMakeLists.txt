# Preloaded into the server by the end-to-end tests. It loads ahead of a sanitizer's runtime.
add_library(file_faults MODULE file_faults.cc)
target_compile_options(file_faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(file_faults PRIVATE -fno-sanitize=all)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(file_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
