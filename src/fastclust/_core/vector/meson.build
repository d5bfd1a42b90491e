driver_sources += files()
