# Sets `core` to the library that suits what the compiler builds for.
include(CheckCSourceCompiles)

function(fieldq_find_core)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    set(CMAKE_REQUIRED_QUIET ON)
    set(hard "defined __ARM_PCS_VFP")
    set(v8 "(__ARM_ARCH_8M_MAIN__ || __ARM_ARCH_8_1M_MAIN__)")
    foreach(entry
            "cortex-m0:__ARM_ARCH_6M__ || __ARM_ARCH_8M_BASE__"
            "cortex-m3:__ARM_ARCH_7M__"
            "cortex-m4-hard:__ARM_ARCH_7EM__ && ${hard}"
            "cortex-m4:__ARM_ARCH_7EM__"
            "cortex-m33-hard:${v8} && ${hard}"
            "cortex-m33:${v8}"
            "rv32imc:__riscv_xlen == 32 && __riscv_mul && __riscv_compressed && __riscv_float_abi_soft && !__riscv_32e"
            "x86-64:__x86_64__ && __linux__")
        string(REGEX MATCH "([^:]*):(.*)" entry "${entry}")
        set(candidate ${CMAKE_MATCH_1})
        unset(FIELDQ_SUITS CACHE)
        check_c_source_compiles("#if !(${CMAKE_MATCH_2})\n#error\n#endif\nint suits;" FIELDQ_SUITS)
        if(FIELDQ_SUITS)
            set(core ${candidate} PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

set(core "${FIELDQ_CORE}")
if(NOT core)
    fieldq_find_core()
endif()
if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/lib/${core}/libfieldq.a")
    file(GLOB cores RELATIVE "${CMAKE_CURRENT_LIST_DIR}/lib" "${CMAKE_CURRENT_LIST_DIR}/lib/*")
    message(FATAL_ERROR "fieldq has no library for this core. "
        "Put -mcpu and -mfloat-abi in CMAKE_C_FLAGS, or set FIELDQ_CORE to one of: ${cores}")
endif()
