from benchmarks.workloads import applying, burst, files, idle, lateness, night, pages, reports

DEFAULT = {
    "lateness": lateness.ALONE,
    "crowd": lateness.CROWD,
    "burst": burst.BURST,
    "night": night.NIGHT,
    "idle": idle.IDLE,
    "pages": pages.PAGES,
    "apply": applying.APPLY,
}
FURTHER = {
    "plan": pages.PLAN,
    "files": files.FILES,
    "xlsx": files.XLSX,
    "loading": files.LOADING,
    "reports": reports.REPORTS,
}
