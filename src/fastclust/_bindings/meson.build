numpy_config = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)

py.extension_module(
    '_fastclust_core',
    '_fastclust_core.pyx',
    c_args: [
        (cc.get_id() == 'clang-cl' ? '-imsvc' : '-isystem') + numpy_config.stdout().strip(),
        '-Wno-missing-field-initializers', # Cython's type objects trail new Pythons
        '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
        '-DFC_VERSION="' + meson.project_version() + '"',
        '-DFC_COMPILER="' + cc.get_id() + ' ' + cc.version() + '"',
    ],
    dependencies: core,
    override_options: ['optimization=2'],
    subdir: 'fastclust/_bindings',
    install: true,
)

py.install_sources(
    '__init__.py',
    '_fastclust_core.pyi',
    'density.pyi',
    'adjacency.pyi',
    'distance.pyi',
    'hierarchy.pyi',
    'job.pyi',
    'kmeans.pyi',
    'medoids.pyi',
    'neighbors.pyi',
    'tree.pyi',
    'validity.pyi',
    subdir: 'fastclust/_bindings',
)
