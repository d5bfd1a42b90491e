"""asv's view of the workloads: one class a target, timing fastclust's side of each case."""

from benchmarks.workloads import all_targets


class _Cases:
    param_names = ("case",)
    timeout = 300

    def setup(self, name):
        self.case = self.cases[name]
        self.data = self.case.data()

    def time_call(self, name):
        self.case.ours(*self.data)

    def peakmem_call(self, name):
        self.case.ours(*self.data)


def _class_for(target):
    name = target.key.title().replace("-", "").replace("_", "")
    cases = {case.name: case for case in target.cases}
    return name, type(name, (_Cases,), {"cases": cases, "params": [[*cases]]})


globals().update(map(_class_for, all_targets().values()))
