# Read by bash before a step's command, so that it ends at its first failure and waits for its background jobs.
# Its arguments, from shell.py:
#   1. a file descriptor on which failures are noted
#   2. the numbers of the lines in which errexit can miss a failure
#   3. the numbers of the lines that test a status, and so expect a failure
#   4. the shell that the text is written for
# Nothing here uses =~, which would overwrite the command's own BASH_REMATCH.

set -o errexit -o errtrace -o functrace -o pipefail
shopt -s inherit_errexit
BASH_ARGV0=$4
# The echo of dash, which is /bin/sh on Debian, expands \n.
[[ $4 -ef $BASH ]] || shopt -s xpg_echo

__notes=$1 __watched_lines=" $2 " __testing_lines=" $3 "
__line=0 __command='' __is_watched='' __began_well=1 __pipefail_is_paused='' __has_killed=''
# What `$!` has been, and whether the command has asked for that job's status itself.
declare -A __jobs=()
# A status of 1 is these programs' way of saying no.
__questions='@(\[*|\(\(*|@(?([efz])grep|test|false|cmp|diff|command -v|type|which|pgrep|read)?( *))'
# These stop reading early. What writes to them then dies of SIGPIPE, which is no failure.
__early_readers='@(head?( *)|?([efz])grep?( *) -@(*([a-zA-Z])[qm]|-quiet|-max-count)*)'
__substitution='*@($\(|`)*'

# A note is a line's number or the word job, and then the statuses of a pipe's commands.
__note() { echo "$@" >&"$__notes"; }

__on_error() {
    [[ $- == *e* && ${FUNCNAME[1]-} != wait ]] || return 0
    [[ $BASH_SUBSHELL != 0 && $# == 2 && $2 == 1 && $BASH_COMMAND == $__questions ]] || __note "$@"
}

# Given the statuses of the last pipe, it ends the shell at the failures that errexit passes over.
__check_last_command() {
    [[ $- == *e* && $__is_watched ]] || return 0
    # As in `echo "$(failing)"`.
    [[ $__command != $__substitution || ! -s /dev/fd/$__notes ]] || exit 1
    # As in `failing && more` and `failing | head`.
    local status
    for status; do
        [[ $status == @(0|141) || ($status == 1 && $__command == $__questions) ]] && continue
        __note "$__line" "$@"
        exit "$status"
    done
}

__before_command() {
    [[ ${FUNCNAME[1]-} != @(wait|kill|trap|__*) ]] || return 0
    local line=$1 command=$2 caller
    shift 2
    # Between the commands of one pipe, the statuses are still those from before it.
    if [[ $__began_well || $line != "$__line" ]]; then __check_last_command "$@"; fi
    __note_job
    if [[ $__pipefail_is_paused ]]; then __pipefail_is_paused='' && set -o pipefail; fi
    if [[ $command == $__early_readers && -o pipefail ]]; then
        __pipefail_is_paused=1 && set +o pipefail
        ((BASH_SUBSHELL == 0)) || builtin trap '__check_last_command "${PIPESTATUS[@]}"' EXIT
    fi
    if [[ $command == $__substitution && -s /dev/fd/$__notes ]]; then : >| "/dev/fd/$__notes"; fi
    __line=$line __command=$command __began_well='' __is_watched=''
    [[ $* == *[1-9]* ]] || __began_well=1
    [[ $__watched_lines == *" $line "* ]] || return 0
    for caller in "${BASH_LINENO[@]:1}"; do [[ $__testing_lines != *" $caller "* ]] || return 0; done
    __is_watched=1
}

__note_job() { [[ -z ${!:-} ]] || __jobs[$!]=${__jobs[$!]:-unseen}; }

# The built-in gives only the status of the last job that it is told of, and 0 if it is told of none.
wait() {
    local pid status list pids failed=0
    if [[ $* == *[-%]* ]]; then
        builtin wait "$@" || failed=$?
    elif (($#)); then
        for pid; do __jobs[$pid]=seen && builtin wait "$pid" || failed=$?; done
    elif [[ ${!:-} ]]; then
        # Through a file, as `$(jobs -p)` leaves out the jobs that have ended.
        list=$(command -p mktemp)
        builtin jobs -p >| "$list" && mapfile -t pids < "$list" && command -p rm "$list"
        for pid in "${pids[@]}"; do
            builtin wait "$pid" && continue || status=$?
            [[ $__has_killed && $status -gt 128 ]] || failed=$status
        done
        # A job that a signal ended has left that list. What is still alive is a process substitution.
        for pid in "${!__jobs[@]}"; do
            [[ ${__jobs[$pid]} == unseen && -z $__has_killed && ! -e /proc/$pid ]] || continue
            __jobs[$pid]=seen
            builtin wait "$pid" 2> /dev/null && continue || status=$?
            ((status <= 128 || status == 141)) || failed=$status
        done
        [[ $- == *e* && $failed != 0 ]] || return 0
        __note job "$failed"
    fi
    return "$failed"
}

kill() {
    [[ ${1-} == -0 ]] || __has_killed=1
    builtin kill "$@" || return
}

# The command's own trap for EXIT comes before ours, as it may end a job that would never end by itself.
trap() {
    builtin trap "$@" || return
    [[ $BASHPID == "$$" ]] || return 0
    eval "set -- $(builtin trap -p EXIT)"
    [[ ${3-} == *__on_exit* ]] || __trap_exit "${3-}"
}

__trap_exit() {
    builtin trap '{ __on_exit $? "${PIPESTATUS[@]}" && :; } 2> /dev/null
        '"$1"'
        { set +x; } 2> /dev/null
        ((__exit_status)) || wait || exit
        exit "$__exit_status"' EXIT
}

# It returns the status that it was given, for the command's own trap.
__on_exit() {
    __exit_status=$1
    shift
    ((__exit_status)) || (__check_last_command "$@") || __exit_status=$?
    __note_job
    __is_watched='' __watched_lines=''
    return "$__exit_status"
}

# Their error output is only the trace of `set -x`.
__trap_exit ''
builtin trap '{ __on_error "$LINENO" "${PIPESTATUS[@]}"; } 2> /dev/null' ERR
builtin trap '{ __last_word=$_ __statuses=("${PIPESTATUS[@]}"); __before_command "$LINENO" "$BASH_COMMAND" "${__statuses[@]}"; : "$__last_word"; } 2> /dev/null' DEBUG
