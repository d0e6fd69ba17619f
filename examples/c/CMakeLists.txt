cmake_minimum_required(VERSION 3.18)
project(channelize LANGUAGES C)

find_package(gpudsp REQUIRED)
add_executable(channelize channelize.c)
target_link_libraries(channelize PRIVATE gpudsp::gpudsp m)
