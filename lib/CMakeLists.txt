include(runtime/scheduler/version.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS blocks/*.cc runtime/*.cc tags/*.cc)
add_library(gnuradio-gpudsp SHARED ${sources})
target_include_directories(gnuradio-gpudsp PRIVATE .)
target_link_libraries(gnuradio-gpudsp PUBLIC gnuradio::gnuradio-runtime PRIVATE gpudsp)
target_include_directories(gnuradio-gpudsp PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gnuradio-gpudsp PUBLIC cxx_std_17)
target_compile_options(gnuradio-gpudsp PRIVATE ${GPUDSP_WARNINGS})
set_target_properties(gnuradio-gpudsp PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} # config structs grow
    INSTALL_RPATH $ORIGIN)

install(TARGETS gnuradio-gpudsp EXPORT gnuradio-gpudsp)
if(SKBUILD) # a wheel is for Python, and has no headers
    return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-gpudsp)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gnuradio TYPE INCLUDE)
install(EXPORT gnuradio-gpudsp NAMESPACE gnuradio:: FILE gnuradio-gpudspTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_SOURCE_DIR}/cmake/gnuradio-gpudspConfig.cmake DESTINATION ${package_dir})
