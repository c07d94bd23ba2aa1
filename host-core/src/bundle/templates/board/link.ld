MEMORY
{
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = program_bytes
  RAM   (rw) : ORIGIN = 0x20000000, LENGTH = ram_bytes
}

ENTRY(boot)

SECTIONS
{
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(8); } > FLASH
  .init_array : { init_start = .; KEEP(*(SORT(.init_array.*) .init_array)) init_end = .; } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) . = ALIGN(8); } > FLASH
  .data : { data_start = .; *(.data*) . = ALIGN(8); data_end = .; } > RAM AT > FLASH
  .bss : { *(.bss*) *(COMMON) . = ALIGN(8); bss_end = .; } > RAM
  data_load = LOADADDR(.data);
  /* The heap, which holds only the buffers of stdio. */
  end = bss_end;
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  ASSERT(stack_top - bss_end >= 7K, "the program leaves too little RAM for its stack and stdio: train with --ram 4KiB, or use -DFIELDQ_BOARD=mps2-an386")
}
