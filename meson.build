project(
    'fastclust',
    'c',
    'cython',
    version: '0.2.0',
    license: 'BSD-3-Clause',
    meson_version: '>=1.4',
    default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
py = import('python').find_installation(pure: false)

if host_machine.cpu_family() not in ['x86_64', 'aarch64']
    error('fastclust has kernels for x86-64 and 64-bit Arm only, not for', host_machine.cpu_family())
endif
if not cc.has_function('__builtin_shufflevector')
    error(
        'fastclust needs the vector extensions of GCC 12 or Clang 14, but the compiler is',
        cc.get_id(),
        cc.version() + '. Install a newer one, and name it in CC: gcc-12 on Ubuntu 22.04,',
        'the gcc of gcc-toolset-13 on RHEL 9, or clang-cl on Windows.',
    )
endif

# Results must not depend on the compiler's choices: FMA appears only where it is written out.
strict_math = ['-ffp-contract=off', '-fno-math-errno']
foreach flag : strict_math
    add_project_arguments(cc.get_id() == 'clang-cl' ? '/clang:' + flag : flag, language: 'c')
endforeach

subdir('src/fastclust/_core')
subdir('src/fastclust/_bindings')

install_subdir(
    'src/fastclust',
    install_dir: py.get_install_dir(),
    exclude_directories: ['_core', '_bindings', '__pycache__'],
    install_tag: 'python-runtime',
)
