# The build needs nothing of CUDA. It only writes cuda_places.h, which tells the core of more
# places to look for NVRTC and cuFFT when it runs:
#   GPUDSP_TOOLKITS         the Toolkits that this build was pointed to
#   GPUDSP_PACKAGE_FOLDERS  where NVIDIA's wheels may be, such as site-packages; a relative
#                           folder starts from the installed library

if(NOT DEFINED GPUDSP_TOOLKITS)
    find_program(GPUDSP_NVCC nvcc)
    if(GPUDSP_NVCC)
        get_filename_component(nvcc ${GPUDSP_NVCC} REALPATH)
        get_filename_component(around_nvcc ${nvcc}/../.. ABSOLUTE)
    endif()
    set(found $ENV{CUDA_PATH} $ENV{CUDA_HOME} ${around_nvcc})
    set(GPUDSP_TOOLKITS "${found}" CACHE STRING "CUDA Toolkits to try at run time")
endif()

set(toolkits "")
foreach(root IN ITEMS ${CUDAToolkit_ROOT} ${GPUDSP_TOOLKITS})
    get_filename_component(root ${root} ABSOLUTE)
    list(APPEND toolkits ${root})
endforeach()
list(REMOVE_DUPLICATES toolkits)

# Sets `result` to the rest of the arguments as C strings, each with a comma after it.
function(as_c_strings result)
    list(TRANSFORM ARGN REPLACE "([\\\"])" "\\\\\\1")
    list(TRANSFORM ARGN REPLACE "^.+$" "\"\\0\",")
    string(JOIN " " joined ${ARGN})
    set(${result} "${joined}" PARENT_SCOPE)
endfunction()

as_c_strings(toolkits ${toolkits})
as_c_strings(package_folders ${GPUDSP_PACKAGE_FOLDERS})
file(CONFIGURE OUTPUT cuda_places.h @ONLY CONTENT
"#define GPUDSP_TOOLKITS @toolkits@
#define GPUDSP_PACKAGE_FOLDERS @package_folders@
")
