cdef extern from "base/cpu.h":
    ctypedef int fc_isa
    fc_isa fc_active_isa
    void fc_select_isa(fc_isa ceiling)
    const char* FC_VERSION
    const char* FC_COMPILER

cdef extern from "base/job.h" nogil:
    ctypedef bint c_bool "bool"
    ctypedef enum fc_status:
        FC_OK, FC_STOPPED, FC_NO_MEMORY, FC_NOT_FINITE, FC_NEGATIVE, FC_CHANGED, FC_GAVE_UP
    ctypedef struct fc_job:
        void* owner
        void* thread_pool
        int status
        fc_index[2] culprits
        double held, budget, wanted
        int64_t done, total
    ctypedef struct fc_host:
        c_bool (*poll)(fc_job*) noexcept nogil
        double (*memory)(fc_job*) noexcept nogil
        int (*threads)(fc_job*) noexcept nogil
    ctypedef struct fc_best:
        double value
        fc_index index
    double fc_unchecked_bytes, fc_poll_seconds
    void fc_job_begin(fc_job*, const fc_host*, void* owner, int max_threads)
    void fc_job_end(fc_job*)
    void fc_fail(fc_job*, fc_status)
    c_bool fc_require(fc_job*, double bytes)
    void fc_release(fc_job*, const void* mark)

__version__ = FC_VERSION.decode()
COMPILER = FC_COMPILER.decode()
ISAS = ("baseline", "avx2", "avx512")


def select_isa(str ceiling):
    fc_select_isa(ISAS.index(ceiling))


def active_isa():
    return ISAS[fc_active_isa]


def check_memory_above(double size):
    """Set the size from which allocations are checked, and return the old one. For tests."""
    global fc_unchecked_bytes
    previous = fc_unchecked_bytes
    fc_unchecked_bytes = size
    return previous


def poll_every(double seconds):
    """Set the time between looks at signals and progress, and return the old one. For tests."""
    global fc_poll_seconds
    previous = fc_poll_seconds
    fc_poll_seconds = seconds
    return previous


cdef object runtime = None
cdef object FLOAT64 = np.dtype(np.float64)


def connect(module):
    """Name the module that answers the core's questions about the machine."""
    global runtime
    runtime = module


cdef c_bool host_poll(fc_job* job) noexcept with gil:
    cdef Job owner = <Job>job.owner
    try:
        PyErr_CheckSignals()
        owner.report(last=False)
    except BaseException as error:
        owner.stop(error)
    return owner.error is None


cdef double host_memory(fc_job* job) noexcept with gil:
    try:
        return runtime.available_memory()
    except BaseException as error:
        (<Job>job.owner).stop(error)
    return 0


cdef int host_threads(fc_job* job) noexcept with gil:
    try:
        return runtime.default_threads()
    except BaseException as error:
        (<Job>job.owner).stop(error)
    return 1


cdef fc_host host = fc_host(host_poll, host_memory, host_threads)


cdef class Job:
    """The threads, memory checks and progress of one public call, as a context manager.

    `advice` is the way out that a MemoryError offers. `explain(i, j)`, if set, says why a
    distance is not finite.
    """

    cdef fc_job state
    cdef object progress, error
    cdef int64_t reported
    cdef public str advice
    cdef public object explain

    def __cinit__(self, n_threads=None, progress=False, str advice="Use fewer rows."):
        cdef int threads = 0 if n_threads is None else runtime.thread_count(n_threads)
        if progress is not False:
            self.progress = runtime.progress_reporter(progress)
        self.advice = advice
        fc_job_begin(&self.state, &host, <void*>self, threads)

    def __dealloc__(self):
        fc_job_end(&self.state)

    def __enter__(self):
        return self

    def __exit__(self, kind, _error, _traceback):
        if self.state.thread_pool != NULL or self.state.held > 0:
            with nogil:
                fc_job_end(&self.state)
        if self.progress is not None:
            try:
                if kind is None:
                    self.report(last=True)
            finally:
                self.progress.close()

    def expect(self, int64_t work):
        self.state.total += work

    def advance(self, int64_t work):
        self.state.done += work
        self.report(last=False)

    cpdef cnp.ndarray empty(self, tuple shape, dtype=FLOAT64):
        """Return np.empty(shape, dtype), if that fits in memory."""
        cdef cnp.dtype kind = dtype if isinstance(dtype, cnp.dtype) else np.dtype(dtype)
        cdef double size = kind.itemsize
        for length in shape:
            size *= <double>length
        self.require(size)
        try:
            return np.empty(shape, kind)
        except MemoryError:
            raise runtime.memory_error(size, None, self.advice) from None

    cpdef require(self, double size):
        """Raise MemoryError unless `size` more bytes fit."""
        if not fc_require(&self.state, size):
            self.finish()
        self.state.budget = -1  # the caller's allocation will not be counted in `held`

    def not_finite(self, fc_index i, fc_index j):
        """Return the error for the distance between two rows."""
        cause = "" if self.explain is None else self.explain(i, j)
        return ValueError(
            f"distances must contain only finite values, but the one between rows {i} and "
            f"{j} is not finite{cause and ': '}{cause}"
        )

    cdef int report(self, bint last) except -1:
        """Counts are estimates, so keep them rising and short of the total until the end."""
        cdef int64_t total = max(self.state.total, self.reported + 1)
        cdef int64_t done = self.state.done
        if self.progress is not None:
            self.reported = total if last else max(self.reported, min(done, total - 1))
            self.progress(self.reported, total)
        return 0

    cdef void stop(self, error) noexcept:
        self.error = error
        fc_fail(&self.state, FC_STOPPED)

    cdef bint finish(self) except -1:
        """Free the core's scratch after a call. Return False if it gave up; raise if it failed."""
        cdef int status = self.state.status
        cdef double budget = self.state.budget
        cdef fc_index i = self.state.culprits[0]
        cdef fc_index j = self.state.culprits[1]
        if self.state.held > fc_unchecked_bytes:  # which takes a while to give back
            with nogil:
                fc_release(&self.state, NULL)
        fc_release(&self.state, NULL)
        self.state.status = FC_OK
        self.state.budget = -1  # Python may allocate before the core is called again
        if self.error is not None:
            try:
                raise self.error
            finally:
                self.error = None
        if status == FC_NO_MEMORY:
            available = budget if 0 <= budget < self.state.wanted else None
            raise runtime.memory_error(self.state.wanted, available, self.advice)
        if status == FC_NOT_FINITE and i == j:
            raise ValueError("a distance between clusters overflows; scale the data down")
        if status == FC_NOT_FINITE:
            raise self.not_finite(i, j)
        if status == FC_NEGATIVE:
            raise ValueError(
                f"the distance between rows {i} and {j} is negative, and this method needs "
                "distances of 0 or more"
            )
        if status == FC_CHANGED:
            raise ValueError("the input changed during the call; pass a copy")
        return status == FC_OK
