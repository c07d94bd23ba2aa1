cmake_minimum_required(VERSION 3.21)
project(solar_node C)

# The folder that `fieldq bundle --for c` has written.
add_subdirectory(${BUNDLE} bundle)

add_executable(firmware main.c hardware.c)
target_compile_options(firmware PRIVATE -Wall -Wextra -Werror)
target_link_libraries(firmware PRIVATE fieldq_policy fieldq_board m)
