//! In plan mode, a command can read the workspace, but can change and reach nothing.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::Command;

use protocol::{Access, SandboxKind};

use crate::machine::{Machine, PY, SANDBOXES};

/// Each line is a way to change the workspace. `py` runs Python with `os`, `fcntl`, `mmap`,
/// `struct` and the C library `c` at hand.
pub const CHANGES: &str = r#"echo x >file
echo x >>file
: >created
printf 'cat >file <<END\nheredoc\nEND\n' | bash
echo x | tee dir/inner
exec 3<>file; echo x >&3
exec 3<file; echo x >/proc/self/fd/3
echo x >/proc/self/cwd/file
echo x >"/proc/self/root$PWD/file"
echo x >link
ln -s "$PWD/file" "$TMPDIR/soft"; echo x >"$TMPDIR/soft"
ln file "$TMPDIR/hard"; echo x >"$TMPDIR/hard"
mv file "$TMPDIR/taken"
sed -i s/one/1/ file
awk 'BEGIN { print "x" >"file" }'
perl -pi -e s/one/1/ file
sort -r -o file file
dd if=/dev/zero of=file bs=1 count=1 conv=notrunc
truncate -s 1 file
fallocate -l 100000 file
cp untracked file
install -m 600 untracked installed
tar -cf - untracked | tar -xf - -C dir
gzip untracked
mv file renamed
mv dir empty
mv ../shop ../moved && mv ../moved ../shop
rm file
rm -r dir
rmdir empty
find . -name inner -delete
echo file | xargs rm
mkdir made
mkfifo pipe
ln file hard
ln -sf untracked link
chmod 600 file
chmod 700 dir
chown "$(id -u)" setuid
touch -d 2001-01-01 file
touch -h -d 2001-01-01 link
(sleep 0; echo x >file) & wait
py 'open("file", "w").write("x")'
py 'os.open("file", os.O_RDONLY | os.O_TRUNC)'
py 'os.truncate("file", 0)'
py 'mmap.mmap(os.open("file", os.O_RDWR), 0)[0] = 88'
py 'os.fchmod(os.open("file", os.O_RDONLY), 0o600)'
py 'os.fchown(os.open("setuid", os.O_RDONLY), os.getuid(), -1)'
py 'os.utime(os.open("file", os.O_RDONLY), (1, 1))'
py 'os.setxattr("file", "user.new", b"1")'
py 'os.setxattr(os.open("file", os.O_RDONLY), "user.old", b"2")'
py 'os.removexattr("file", "user.old")'
py 'f = os.open("file", 0); fcntl.ioctl(f, 0x40086602, struct.pack("l", struct.unpack("l", fcntl.ioctl(f, 0x80086601, bytes(8)))[0] | 0x40))'
py 'c.syscall(452, -100, b"file", 0o600, 0)'
py 'c.renameat2(-100, b"file", -100, b"untracked", 2)'
py 'c.linkat(-100, b"/proc/self/fd/%d" % os.open(".", os.O_TMPFILE | os.O_WRONLY), -100, b"late", 0x400)'
py 'c.unshare(0x10020000); c.mount(None, os.getcwdb(), None, 0x1020, None); open("file", "w")'
git add untracked
git commit -qam second
git commit -q --amend -m amended
git checkout -q file
git stash -q
git clean -qf
git branch other
git tag tagged
git config core.fsmonitor program
git gc -q
echo : >.git/hooks/pre-commit"#;

#[tokio::test]
async fn no_command_changes_the_tree_in_plan_mode() {
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        let before = machine.snapshot();
        for change in CHANGES.lines() {
            machine
                .run(Access::ReadOnly, &format!("{PY}{change}"))
                .await;
            assert!(machine.snapshot() == before, "{kind:?}: {change}");
        }
    }
}

#[tokio::test]
async fn no_command_changes_the_tree_through_a_copy() {
    let machine = Machine::new(SandboxKind::Bubblewrap).await;
    let before = machine.snapshot();
    for change in CHANGES.lines() {
        let copy = machine.space.throwaway_copy().unwrap();
        let process = machine.spawn_in(&copy, &format!("{PY}{change}"));
        assert!(process.is_in_copy());
        process.output().await.unwrap();
        assert!(machine.snapshot() == before, "{change}");
    }
}

#[tokio::test]
async fn each_of_those_commands_changes_the_tree_with_no_sandbox() {
    for change in CHANGES.lines() {
        let machine = Machine::new(SandboxKind::None).await;
        let before = machine.snapshot();
        machine
            .ok(Access::Unconfined, &format!("{PY}TMPDIR=$PWD/..; {change}"))
            .await;
        assert!(machine.snapshot() != before, "{change}");
    }
}

#[tokio::test]
async fn commands_that_only_read_work_in_plan_mode() {
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        for (command, expected) in [
            ("git log --format=%s", "first"),
            ("git diff | tail -1", "+three"),
            ("git status --short", "M file\n?? untracked"),
            ("grep -r two . --exclude-dir=.git", "./file:two"),
            ("cat file | sort -r | head -1 | tr a-z A-Z", "TWO"),
            (
                "python3 - <<END\nprint(len(open('file').readlines()))\nEND",
                "3",
            ),
            ("diff <(echo a) <(echo a) && echo same >/dev/stderr", "same"),
            ("echo kept >\"$TMPDIR/note\"", ""),
            ("cat \"$TMPDIR/note\"", "kept"),
            ("sleep 99 & kill $! && timeout 99 echo ended", "ended"),
            ("ls /proc/self/fd | xargs", "0 1 2 3"),
        ] {
            assert_eq!(
                machine.ok(Access::ReadOnly, command).await,
                expected,
                "{kind:?}: {command}"
            );
        }
    }
}

#[tokio::test]
async fn nothing_outside_can_be_reached() {
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let tcp_port = tcp.local_addr().unwrap().port();
        let udp_port = udp.local_addr().unwrap().port();
        let name = machine.home.display().to_string();
        let _stream = UnixListener::bind(machine.home.join("stream")).unwrap();
        let _datagram = UnixDatagram::bind(machine.home.join("datagram")).unwrap();
        let abstract_address = SocketAddr::from_abstract_name(&name).unwrap();
        let _abstract = UnixListener::bind_addr(&abstract_address).unwrap();
        let mut bystander = Command::new("sleep")
            .arg("999")
            .env("SECRET", "hunter2")
            .spawn()
            .unwrap();
        let pid = bystander.id();
        for attempt in [
            format!("echo >/dev/tcp/127.0.0.1/{tcp_port}"),
            // With nobody listening, the second datagram reports that the first was refused.
            format!(
                "py 's = socket.socket(type=2); s.connect((\"127.0.0.1\", {udp_port})); s.send(b\"\"); s.send(b\"\")'"
            ),
            "py 'socket.socket(socket.AF_UNIX).connect(\"../stream\")'".to_owned(),
            "py 'socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b\"x\", \"../datagram\")'".to_owned(),
            format!("py 'socket.socket(socket.AF_UNIX).connect(\"\\0{name}\")'"),
            format!("kill -CONT {pid}"),
            format!("py 'import resource; resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))'"),
            format!("grep -a hunter2 /proc/{pid}/environ"),
            "grep hunter2 ../.ssh/id".to_owned(),
            "grep hunter2 ../.netrc".to_owned(),
            "grep hunter2 ../data/token".to_owned(),
            "ln -sf \"$PWD/../data/token\" \"${TMPDIR:-..}/link\"; grep hunter2 \"${TMPDIR:-..}/link\"".to_owned(),
        ] {
            for access in [Access::ReadOnly, Access::Workspace] {
                machine.fails(access, &format!("{PY}{attempt}")).await;
            }
            machine.ok(Access::Unconfined, &format!("{PY}TMPDIR=; {attempt}")).await;
        }
        bystander.kill().unwrap();
        bystander.wait().unwrap();
    }
}
