//! What `fieldq bundle` writes, as each platform's compiler sees it.

use std::{fs, path::Path, process::Command};

use agent_core::{Fraction, Mask, format::ActionKind};
use fieldq_tests::{
    c::{Project, WARNINGS},
    images::image_network,
    networks::{Benchmark, seeded, to_file_with},
    programs::{Desk, succeed},
    tables::table,
};
use host_core::{
    interface::{Field, Interface},
    policy::{Label, PolicyFile},
};

const HOSTILE: [&str; 12] = [
    "tilt rate",
    "Tilt-Rate",
    "class",
    "errno",
    "self",
    "-6 V",
    "6 V",
    "température",
    "*/ int main() {} /*\n#error \"code\"",
    "ends in \\",
    "??/",
    "{{ 1 / 0 }} \u{202e}",
];

/// A network with those names for its inputs, their units and its actions.
fn hostile() -> PolicyFile {
    let Benchmark { integer, observations, .. } = Benchmark::new(("", HOSTILE.len(), 8, HOSTILE.len()));
    let mut interface = Interface::plain(HOSTILE.len(), HOSTILE.len());
    interface.action_names = HOSTILE.map(String::from).into();
    for (input, name) in interface.inputs.iter_mut().zip(HOSTILE) {
        (input.name, input.unit) = (name.into(), name.into());
    }
    integer
        .to_file(Label {
            interface: &interface,
            discount: Fraction::ONE,
            sequence: 0,
            examples: &observations,
        })
        .unwrap()
}

/// An actor whose two parts range from 2 to 9, and of which the second is whole.
fn actor() -> PolicyFile {
    let Benchmark { integer, observations, .. } = Benchmark::new(("", 3, 8, 1));

    let part = |(path, whole): (&str, bool)| Field {
        path: path.into(),
        name: String::new(),
        unit: String::new(),
        kind: ActionKind::Continuous { low: 2.0, high: 9.0, whole },
    };
    to_file_with([("/duty/0", false), ("/gear", true)].map(part).into(), &integer, &observations).unwrap()
}

fn each_kind() -> [PolicyFile; 4] {
    [hostile(), actor(), table(5, 0), image_network(100, &mut seeded(1)).1]
}

/// The action for the bundle's example observation.
fn first_action(file: &PolicyFile) -> agent_core::Action {
    file.with_agent(|agent| Ok(agent.decide(&file.examples()[0], Mask::ALL)?)).unwrap()
}

fn bundled(file: &PolicyFile, options: &str) -> Desk {
    let desk = Desk::default();
    file.write(&desk.path("policy.fqp")).unwrap();
    desk.json(&format!("bundle policy.fqp {options}"));
    desk
}

fn compile(compiler: &str, folder: &Path, arguments: &str) {
    let words = WARNINGS.split(' ').chain(arguments.split(' '));
    succeed(Command::new(compiler).current_dir(folder).args(["-I.", "-Iboard", "-fsyntax-only"]).args(words));
}

#[test]
fn headers_and_examples_compile_as_c99_and_as_cpp_with_all_warnings() {
    for file in each_kind() {
        let folder = bundled(&file, "--for c --name arm_2 --out own");
        for compiler in ["cc", "arm-none-eabi-gcc"] {
            let sources = "fieldq_arm_2.c example/act.c example/device.c";
            compile(
                compiler,
                &folder.path("own"),
                &format!("-std=c99 -Wstrict-prototypes -include errno.h {sources}"),
            );
            compile(compiler, &folder.path("own"), "-std=c++11 -xc++ fieldq_arm_2.c example/act.c");
            compile(compiler, &folder.path("own"), "-std=gnu++20 -xc++ fieldq_arm_2.c");
        }
    }
}

#[test]
fn names_become_identifiers_and_stay_text() {
    let file = hostile();
    let project = Project::build(&file, "act.c", None, None);
    assert_eq!(project.run(&[]), format!("action: {}\n", HOSTILE[first_action(&file).index().unwrap()]));
    let header = fs::read_to_string(project.desk.path("fieldq_policy/fieldq_policy.h")).unwrap();
    for name in
        ["tilt_rate", "tilt_rate_2", "class_input", "minus_6_v", "input_6_v", "temperature", "input_10"]
    {
        assert!(header.contains(&format!("float {name};")), "{name}");
    }
    assert!(header.contains("POLICY_ACTION_MINUS_6_V = 5,") && header.contains("POLICY_ACTION_6_V = 6,"));
    assert!(header.lines().all(|line| !line.starts_with("#error")) && !header.contains('\u{202e}'));

    let (file, printed) = (actor(), Project::build(&actor(), "act.c", None, None).run(&[]));
    assert_eq!(
        printed,
        format!("action: {} thousandths\n", (1000.0 * first_action(&file).controls()[0]) as i32)
    );
}

#[test]
fn a_bundle_for_rust_runs_with_the_package_that_it_holds() {
    let desk = Desk::default();
    let [named, continuous, learning, seeing] = each_kind();
    let [duty, gear] = first_action(&continuous).controls().try_into().unwrap();
    let expected = format!("Values {{ duty: {duty:?}, gear: {:?} }}", gear.round());
    let index = format!("Action{}", first_action(&seeing).index().unwrap());
    for (file, answer) in [(named, ""), (continuous, &expected), (learning, "Action0"), (seeing, &index)] {
        file.write(&desk.path("policy.fqp")).unwrap();
        desk.json("bundle policy.fqp --for rust --name arm --overwrite");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(desk.path("fieldq_arm")).env("RUSTFLAGS", "-Dwarnings");
        let printed = succeed(cargo.args(["run", "--offline", "--example", "act"]));
        assert!(printed.starts_with(&format!("action: {answer}")), "{printed}");
    }
}

#[test]
fn arduino_and_zephyr_get_their_folders() {
    let desk = bundled(&hostile(), "--for Arduino");
    let properties = fs::read_to_string(desk.path("fieldq_policy/library.properties")).unwrap();
    let keys: Vec<&str> = properties.lines().map(|line| line.split_once('=').unwrap().0).collect();
    let required = [
        "name",
        "version",
        "author",
        "maintainer",
        "sentence",
        "paragraph",
        "category",
        "url",
        "architectures",
    ];
    assert!(required.iter().all(|key| keys.contains(key)) && properties.contains("\nprecompiled=true\n"));
    // What a sketch has without including it.
    desk.write("Arduino.h", "extern struct Port { void begin(long); template <class T> void println(T); } Serial;\nvoid delay(long);\n");
    compile("c++", &desk.path("fieldq_policy"), "-Isrc -include ../Arduino.h -xc++ examples/Act/Act.ino");
    let libraries = ["cortex-m0plus", "cortex-m4", "cortex-m4/fpv4-sp-d16-hard", "esp32c3"];
    assert!(libraries.iter().all(|mcu| desk.path(&format!("fieldq_policy/src/{mcu}/libfieldq.a")).exists()));

    desk.json("bundle policy.fqp --for zephyr --out module");
    compile("cc", &desk.path("module"), "fieldq_policy.c example/src/main.c");
    assert!(
        desk.path("module/zephyr/module.yml").exists()
            && desk.path("module/lib/rv32imc/libfieldq.a").exists()
    );
}

#[test]
fn a_bundle_replaces_only_a_bundle_and_only_when_told_to() {
    let desk = bundled(&table(5, 0), "--for c");
    desk.write("fieldq_policy/mine.c", "mine");
    desk.write("CMakeLists.txt", "mine");
    desk.refuses("bundle policy.fqp --for c", "", &["has a bundle", "--overwrite"]);
    desk.refuses("bundle policy.fqp --for c --out . --overwrite", "", &["is no bundle"]);
    desk.json("bundle policy.fqp --for c --overwrite");
    assert!(
        ["fieldq_policy/mine.c", "CMakeLists.txt"]
            .iter()
            .all(|name| fs::read(desk.path(name)).unwrap() == b"mine")
    );
    for name in ["Arm", "2x", "a;b", "../up"] {
        desk.refuses(
            &format!("bundle policy.fqp --for c --name {name}"),
            "",
            &["a name is a lower-case letter"],
        );
    }
    desk.refuses("bundle policy.fqp --for rust --name fn", "", &["is taken"]);
    let output =
        desk.command("bundle policy.fqp --for c --out other").env("FIELDQ_HOME", "nowhere").output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("not in nowhere/lib")
            && !desk.path("other").exists()
    );
}
