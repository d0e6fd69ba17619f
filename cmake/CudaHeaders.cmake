# Finds the CUDA Toolkit's headers, which are all that the build needs of it. Sets:
#   cuda_headers   their folder, or nothing if there are none that will do
#   why_no_cuda    in that case, the cause and the cure

option(GPUDSP_CUDA "Use CUDA if its headers are found" ON)

# Sets `flaw` to what is wrong with the headers in a folder, or to nothing.
function(judge_cuda_headers folder)
    set(flaw "" PARENT_SCOPE)
    foreach(header cuda.h cufft.h nvrtc.h)
        if(NOT EXISTS ${folder}/${header})
            set(flaw "${folder} lacks ${header}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
    file(STRINGS ${folder}/cuda.h line REGEX "^#define CUDA_VERSION +[0-9]+")
    string(REGEX MATCH "[0-9]+" version "${line} 0")
    if(version LESS 12000)
        math(EXPR major "${version} / 1000")
        math(EXPR minor "${version} % 1000 / 10")
        set(flaw "${folder} is from CUDA ${major}.${minor}" PARENT_SCOPE)
    endif()
endfunction()

# Passes over each folder that will not do, so that it cannot hide one that will.
function(find_cuda_headers)
    find_program(GPUDSP_NVCC nvcc)
    get_filename_component(nvcc_dir "${GPUDSP_NVCC}" DIRECTORY)
    file(GLOB numbered /usr/local/cuda-*)
    list(SORT numbered COMPARE NATURAL ORDER DESCENDING)
    set(flaws "")
    while(TRUE)
        find_path(GPUDSP_CUDA_INCLUDE_DIR nvrtc.h
            HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME ${nvcc_dir}/..
            PATHS /usr/local/cuda /opt/cuda ${numbered}
            PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
        set(folder ${GPUDSP_CUDA_INCLUDE_DIR})
        if(NOT folder OR folder IN_LIST CMAKE_IGNORE_PATH)
            break()
        endif()
        judge_cuda_headers(${folder})
        if(NOT flaw)
            set(cuda_headers ${folder} PARENT_SCOPE)
            return()
        endif()
        message(STATUS "gpudsp: passing over CUDA headers: ${flaw}")
        string(APPEND flaws "${flaw}; ")
        list(APPEND CMAKE_IGNORE_PATH ${folder})
        unset(GPUDSP_CUDA_INCLUDE_DIR CACHE)
    endwhile()
    unset(GPUDSP_CUDA_INCLUDE_DIR CACHE) # so that the next run looks again
    if(NOT flaws)
        set(flaws "no CUDA headers were found; ")
    endif()
    set(why_no_cuda "${flaws}install the CUDA Toolkit 12 or newer, set CUDA_PATH to it, and build gpudsp again" PARENT_SCOPE)
endfunction()

set(cuda_headers "")
set(why_no_cuda "it was built with GPUDSP_CUDA=OFF; build gpudsp again without that")
if(GPUDSP_CUDA)
    find_cuda_headers()
endif()
