# A toolchain file for the Arm boards that QEMU emulates.
set(FIELDQ_BOARD microbit CACHE STRING "microbit, mps2-an385, mps2-an386 or mps3-an547")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FIELDQ_BOARD)

set(flags_microbit "-mcpu=cortex-m0")
set(flags_mps2-an385 "-mcpu=cortex-m3")
set(flags_mps2-an386 "-mcpu=cortex-m4 -mfloat-abi=hard")
set(flags_mps3-an547 "-mcpu=cortex-m33 -mfloat-abi=hard")
if(NOT DEFINED flags_${FIELDQ_BOARD})
    message(FATAL_ERROR "FIELDQ_BOARD is microbit, mps2-an385, mps2-an386 or mps3-an547")
endif()

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "${flags_${FIELDQ_BOARD}} -mthumb -Os -ffunction-sections -fdata-sections")
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -fno-exceptions -fno-rtti")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
