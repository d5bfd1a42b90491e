core_include = include_directories('.')
core_args = ['-D_GNU_SOURCE']
core_libraries = [dependency('threads'), cc.find_library('m', required: false)]
if cc.get_id() == 'clang-cl' # its linker must be told where __builtin_cpu_supports lives
    builtins = run_command(
        cc.cmd_array(),
        ['/clang:--rtlib=compiler-rt', '/clang:-print-libgcc-file-name'],
        check: true,
    )
    core_libraries += declare_dependency(link_args: builtins.stdout().strip())
endif

driver_sources = []
kernel_sources = []
subdir('base')
subdir('distance')
subdir('neighbors')
subdir('graph')
subdir('hierarchy')
subdir('density')
subdir('kmeans')
subdir('medoids')
subdir('tree')
subdir('validity')

# Each kernel file is built once for each instruction set; base/cpu.c picks one at import.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
    core_args += '-DFC_X86'
    avx2 = ['-mavx2', '-mfma', '-mbmi', '-mpopcnt']
    instruction_sets += {
        'avx2': avx2,
        'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl'],
    }
endif

# In unrolled loops these checks triple the time to compile, and add little to the bounds checks.
kernel_args = []
if get_option('b_sanitize').contains('address')
    kernel_args += [
        '-fno-sanitize-address-use-after-scope',
        '-fno-sanitize=null,object-size,pointer-overflow',
    ]
endif

kernels = []
foreach name, flags : instruction_sets
    kernels += static_library(
        'kernels_' + name,
        kernel_sources,
        c_args: core_args + kernel_args + flags + ['-DFC_ISA=' + name],
        include_directories: core_include,
        gnu_symbol_visibility: 'hidden',
    )
endforeach

core = declare_dependency(
    link_with: static_library(
        'core',
        driver_sources,
        c_args: core_args,
        link_with: kernels,
        dependencies: core_libraries,
        include_directories: core_include,
        gnu_symbol_visibility: 'hidden',
    ),
    compile_args: core_args, # without which a header would pick the baseline's kernels
    dependencies: core_libraries,
    include_directories: core_include,
)
