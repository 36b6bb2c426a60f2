"""Which system calls a child may make, as a seccomp filter that libseccomp compiles. It closes what Landlock leaves.

Whatever is not listed answers "not implemented", from which libraries fall back. That includes ptrace, io_uring,
mounts, namespaces, keyrings, shared memory that outlives a process, and any call that a later kernel adds.
"""

import errno
import fcntl
import socket
import tempfile
import termios
from functools import cache
from typing import Any

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

from bot.running import landlock

# Landlock decides which paths these reach.
FILES = """
    open openat creat close close_range read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents getdents64
    getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat truncate ftruncate
    dup dup2 dup3 pipe pipe2 flock fsync fdatasync fadvise64 sendfile copy_file_range umask
"""
MEMORY = "brk mmap munmap mremap mprotect madvise mincore msync membarrier get_mempolicy set_mempolicy mbind"
PROCESSES = """
    fork vfork execve exit exit_group wait4 waitid arch_prctl set_tid_address set_robust_list rseq futex sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
"""
WAITING = """
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd eventfd2
    nanosleep clock_nanosleep pause alarm setitimer getitimer timerfd_create timerfd_settime
"""
QUESTIONS = """
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getgroups getresuid getresgid getrlimit getrusage times
    uname sysinfo getcpu getrandom time gettimeofday clock_gettime clock_getres getpriority
    sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min
"""
OPEN_SOCKETS = "recvfrom recvmsg getsockname getpeername getsockopt setsockopt shutdown"
SIGNALS = "kill tkill tgkill"
# These succeed and do nothing. Landlock does not govern a file's mode or times, yet copying a file sets them.
# A process that cannot leave its group ends with it.
IGNORED = "chmod fchmod fchmodat utime utimes utimensat setsid setpgid"

# Not those that name a process to signal, or that type into a terminal.
FCNTL_COMMANDS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
    *(fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW),
)
IOCTL_COMMANDS = (termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX, termios.TCGETS)
PRCTL_COMMANDS = {"PR_SET_NAME": 15, "PR_GET_NAME": 16, "PR_SET_CHILD_SUBREAPER": 36}
NEW_NAMESPACES = 0x7E020000  # every CLONE_NEW* flag
SOCKET_TYPE = 0xF  # the other bits are flags


@cache
def compiled_filter(*, network: bool, signals_are_scoped: bool) -> bytes:
    """Where Landlock cannot keep signals inside the sandbox, none may be sent."""
    rules = seccomp.SyscallFilter(ERRNO(errno.ENOSYS))
    for name in " ".join([FILES, MEMORY, PROCESSES, WAITING, QUESTIONS, OPEN_SOCKETS]).split():
        _add(rules, ALLOW, name)
    for name in IGNORED.split():
        _add(rules, ERRNO(0), name)
    if signals_are_scoped:
        for name in SIGNALS.split():
            _add(rules, ALLOW, name)
    for number in (landlock.CREATE_RULESET, landlock.ADD_RULE, landlock.RESTRICT_SELF):  # these only take away
        rules.add_rule(ALLOW, number)
    _allow_by_argument(rules)
    if network:
        _allow_network(rules)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _allow_by_argument(rules: Any) -> None:
    for command in FCNTL_COMMANDS:
        _add(rules, ALLOW, "fcntl", Arg(1, EQ, command))
    for command in IOCTL_COMMANDS:
        _add(rules, ALLOW, "ioctl", Arg(1, EQ, command))
    for command in PRCTL_COMMANDS.values():
        _add(rules, ALLOW, "prctl", Arg(0, EQ, command))
    _add(rules, ALLOW, "clone", Arg(0, MASKED_EQ, NEW_NAMESPACES, 0))
    _add(rules, ALLOW, "prlimit64", Arg(0, EQ, 0))  # its own limits only
    # A datagram pair could also send to any named socket on the machine.
    _add(rules, ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, SOCKET_TYPE, socket.SOCK_STREAM))
    # Fast Open connects without the check that Landlock makes on `connect`.
    for name, flags_position in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        _add(rules, ALLOW, name, Arg(flags_position, MASKED_EQ, socket.MSG_FASTOPEN, 0))


def _allow_network(rules: Any) -> None:
    """Outgoing TCP, and UDP to look names up. No Unix socket, and nothing that listens."""
    _add(rules, ALLOW, "connect")
    for family in (socket.AF_INET, socket.AF_INET6):
        for kind, protocol in ((socket.SOCK_STREAM, socket.IPPROTO_TCP), (socket.SOCK_DGRAM, socket.IPPROTO_UDP)):
            for given in (0, protocol):
                arguments = Arg(0, EQ, family), Arg(1, MASKED_EQ, SOCKET_TYPE, kind), Arg(2, EQ, given)
                _add(rules, ALLOW, "socket", *arguments)


def _add(rules: Any, action: int, name: str, *arguments: Any) -> None:
    if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # Arm lacks the older calls
        rules.add_rule(action, name, *arguments)
