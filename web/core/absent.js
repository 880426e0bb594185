// The functions that the lab is built without, by what they are for. A call ends the command with that reason, and a
// function that is missing but not listed here fails the link. Emscripten's linker runs this file.
const ABSENT = {
    "calibrate or validate": "calibrate_command validate_command",
    "record a program": "record_command",
    "start NVIDIA's tools": "memfd_create",
    "count processors": "__sched_cpucount",
    "read a cubin": `elf_end elf_getscn elf_getshdrnum elf_getshdrstrndx elf_memory elf_strptr elf_version
        gelf_getshdr`,
    "read a recording": `ZSTD_CCtx_setParameter ZSTD_compress2 ZSTD_compressBound ZSTD_createCCtx ZSTD_decompress
        ZSTD_freeCCtx ZSTD_getFrameContentSize ZSTD_isError`,
    "unpack xz": `lzma_code lzma_index_buffer_decode lzma_index_end lzma_index_uncompressed_size
        lzma_stream_decoder lzma_stream_footer_decode`,
    "unpack a wheel": `unzClose unzCloseCurrentFile unzGetCurrentFileInfo64 unzGoToFirstFile unzGoToNextFile unzOpen64
        unzOpenCurrentFile unzReadCurrentFile`,
};

for (const [purpose, names] of Object.entries(ABSENT))
    for (const name of names.split(/\s+/))
        LibraryManager.library[name] = new Function(`Module.onAbsent(${JSON.stringify(purpose)});`);
