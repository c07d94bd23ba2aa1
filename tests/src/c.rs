//! Builds C programs from a bundle as a user would, and runs them.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use host_core::policy::PolicyFile;
use host_link::Machine;
use tempfile::NamedTempFile;

use crate::programs::{Desk, checkout, succeed};

/// All the warnings that a careful project has on.
pub const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wcast-qual -Wundef -Wdouble-promotion -Werror";

/// A folder with a bundle in `fieldq_policy`, and programs built from it in `build`.
pub struct Project {
    /// The folder.
    pub desk: Desk,
    machine: Option<Machine>,
}

impl Project {
    /// Bundles `policy`, and builds the program `main` of this `source`: in `tests/c`, or one of the bundle's
    /// examples. It is for the host if there is no `machine`. `flags` replace the machine's own.
    pub fn build(policy: &PolicyFile, source: &str, machine: Option<Machine>, flags: Option<&str>) -> Self {
        let desk = Desk::default();
        policy.write(&desk.path("policy.fqp")).unwrap();
        desk.json("bundle policy.fqp --for c");
        Self::of_bundle(desk, source, machine, flags)
    }

    /// The same, where `desk` has its bundle already.
    pub fn of_bundle(desk: Desk, source: &str, machine: Option<Machine>, flags: Option<&str>) -> Self {
        let own = checkout("tests/c").join(source);
        fs::copy(
            if own.exists() { own } else { desk.path("fieldq_policy/example").join(source) },
            desk.path("main.c"),
        )
        .unwrap();
        let lists = format!(
            "cmake_minimum_required(VERSION 3.21)\nproject(own C)\nset(CMAKE_C_STANDARD 99)\nadd_compile_options({WARNINGS})\n\
             add_subdirectory(fieldq_policy)\nadd_executable(main main.c)\ntarget_link_libraries(main fieldq_policy fieldq_board)\n"
        );
        desk.write("CMakeLists.txt", lists);
        let mut cmake = Command::new("cmake");
        cmake
            .current_dir(desk.path(""))
            .args(["-B", "build"])
            .args(flags.map(|flags| format!("-DCMAKE_C_FLAGS={flags}")));
        if let Some(machine) = machine {
            cmake.args([
                "--toolchain",
                "fieldq_policy/board/qemu.cmake",
                &format!("-DFIELDQ_BOARD={}", machine.name),
            ]);
        }
        succeed(&mut cmake);
        succeed(Command::new("cmake").arg("--build").arg(desk.path("build")));
        Self { desk, machine }
    }

    /// The program's file.
    pub fn program(&self) -> PathBuf {
        self.desk.path("build/main")
    }

    /// What runs it.
    pub fn command(&self) -> Command {
        let Some(machine) = self.machine else { return Command::new(self.program()) };
        let mut qemu = machine.qemu(&self.program());
        qemu.arg("-semihosting");
        qemu
    }

    /// What it prints, with these `numbers` on its standard input.
    pub fn run(&self, numbers: &[f32]) -> String {
        let mut input = NamedTempFile::new().unwrap();
        input.write_all(bytemuck::cast_slice(numbers)).unwrap();
        succeed(self.command().stdin(Stdio::from(input.reopen().unwrap())))
    }

    /// The mean of each of the three counts that `count.c` prints.
    pub fn counts(&self, observations: &[Vec<f32>]) -> [f64; 3] {
        let printed = self.run(&observations.concat());
        let counts: Vec<f64> = printed.split_whitespace().map(|count| count.parse().unwrap()).collect();
        [0, 1, 2].map(|column| counts.iter().skip(column).step_by(3).sum::<f64>() / observations.len() as f64)
    }

    /// The bytes of its code and constants.
    pub fn flash_bytes(&self) -> u64 {
        let sizes = succeed(Command::new("size").arg(self.program()));
        sizes.lines().nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
}
