//! What the first checkpoint of a new process reads again.

use std::fs;
use std::time::Duration;

use countersign_checkpoints::{Checkpoint, Checkpoints, Limits};

use crate::project::Project;

fn take_after_restart(project: &mut Project) -> Checkpoint {
    let git_dir = project.home.path().join("git");
    project.checkpoints = Checkpoints::new(&git_dir, &project.root, Limits::default());
    project.take_with(Default::default())
}

#[test]
fn a_restart_reads_only_what_has_changed_or_is_no_longer_stored() {
    let mut project = Project::new(Limits::default());
    project.sh("mkdir src && for n in $(seq 20); do echo $n > src/$n; done");
    // A file is read again until its times are old enough to be trusted.
    while project.take_with(Default::default()).read != 0 {
        std::thread::sleep(Duration::from_millis(100));
    }
    let baseline = project.take();
    let same = take_after_restart(&mut project);
    assert_eq!((same.read, &same.id), (0, &baseline));

    project.sh("rm -r ../git/objects/*");
    let stored_again = take_after_restart(&mut project);
    assert_eq!((stored_again.read, &stored_again.id), (20, &baseline));

    let cache = project.home.path().join("git/known");
    let mut bytes = fs::read(&cache).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&cache, bytes).unwrap();
    let with_damaged_cache = take_after_restart(&mut project);
    assert_eq!(
        (with_damaged_cache.read, &with_damaged_cache.id),
        (20, &baseline)
    );

    project.sh("cp -p src/7 ../times && echo 8 > src/7 && touch -r ../times src/7");
    assert_eq!(take_after_restart(&mut project).read, 1);
    assert_eq!(project.changed_since(&baseline), ["src/7"]);
}
