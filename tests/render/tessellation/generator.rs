//! The shipped generator against a real OpenGL tessellator and against the specification's rules.
//!
//! Patterns go the whole way that a game's do: control stage, planner, generator, bake.

use std::collections::{BTreeSet, HashMap};

use bevy::{math::I64Vec2, prelude::*};
use bevy_shadecraft::prelude::*;
use serde_json::Value;

use super::SMALL;
use crate::{geometry::*, stage::*};

const STAGES: &str = "
#import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point}
fn control(p: Patch) -> Levels { return Levels(input_point(p, 0u), input_point(p, 1u).xy); }
fn evaluate(p: Patch, at: vec3<f32>) -> Vertex { return Vertex(at, vec3(f32(p.index)), at.xy, vec4(1.0)); }
";

/// Coordinates must be multiples of this, which makes 1 - x exact.
const ONE: i64 = 1 << 16;

#[derive(Clone, Copy, Debug)]
struct Case {
    pattern: Pattern,
    outer: [f32; 4],
    inner: [f32; 2],
}

/// Primitives as their corners' coordinates, in the order of the indices.
type Output = Vec<Vec<[i64; 2]>>;

fn generate(cases: &[Case]) -> Vec<Output> {
    let mut stage = Stage::new(SMALL);
    stage.insert_resource(TriangleBudget(u32::MAX));
    let shader = stage.add(Shader::from_wgsl(STAGES, "levels_from_points.wgsl"));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        match groups
            .iter_mut()
            .find(|group| cases[group[0]].pattern == case.pattern && group.len() < 128)
        {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    let spawn = |group: &Vec<usize>| {
        let points = group.iter().flat_map(|&at| {
            [
                cases[at].outer.into(),
                Vec2::from(cases[at].inner).extend(0.0).extend(0.0),
            ]
        });
        let patches = stage.add(Patches::new(2, points.collect()).unwrap());
        stage.spawn((
            PatchSurface(patches),
            PatchShader {
                shader: shader.clone(),
                pattern: cases[group[0]].pattern,
                ..default()
            },
        ))
    };
    let entities: Vec<Entity> = groups.iter().map(spawn).collect();

    let mut outputs = vec![Output::new(); cases.len()];
    for (group, mesh) in groups.iter().zip(stage.try_bake(&entities)) {
        let (mesh, pattern) = (mesh.unwrap(), cases[group[0]].pattern);
        let (coordinates, patches) = (
            positions(&mesh),
            attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL),
        );
        let corners = if pattern.point_mode {
            1
        } else if pattern.domain == Domain::Isolines {
            2
        } else {
            3
        };
        for primitive in indices(&mesh).chunks(corners) {
            assert!(
                primitive
                    .iter()
                    .all(|&vertex| patches[vertex] == patches[primitive[0]])
            );
            let exact = |&vertex: &usize| {
                let scaled = coordinates[vertex].as_dvec3() * ONE as f64;
                assert!(
                    scaled == scaled.round()
                        && scaled.min_element() >= 0.0
                        && scaled.max_element() <= ONE as f64,
                    "rule 8"
                );
                assert_eq!(
                    scaled.z,
                    if pattern.domain == Domain::Triangles {
                        ONE as f64 - scaled.x - scaled.y
                    } else {
                        0.0
                    }
                );
                [scaled.x as i64, scaled.y as i64]
            };
            outputs[group[patches[primitive[0]].x as usize]]
                .push(primitive.iter().map(exact).collect());
        }
    }
    outputs
}

impl Case {
    fn outer_count(&self) -> usize {
        [3, 4, 2][self.pattern.domain as usize]
    }

    fn used_inner(&self) -> &[f32] {
        &self.inner[..[1, 2, 0][self.pattern.domain as usize]]
    }

    /// The clamped level and the number of segments.
    fn cut(&self, level: f32) -> (f32, usize) {
        let (low, high, step) =
            [(1.0, 64.0, 1), (1.0, 63.0, 2), (2.0, 64.0, 2)][self.pattern.spacing as usize];
        let level = level.max(low).min(high);
        (
            level,
            (low as usize..)
                .step_by(step)
                .find(|&segments| segments as f32 >= level)
                .unwrap(),
        )
    }

    /// Whether the specification fixes the positions that this level controls.
    fn is_fixed(&self, level: f32) -> bool {
        self.pattern.spacing == Spacing::Equal || self.cut(level).0 == self.cut(level).1 as f32
    }

    /// The coordinate along the edge that `outer[edge]` controls, if the point is on it.
    fn along_edge(&self, edge: usize, [u, v]: [i64; 2]) -> Option<i64> {
        match (edge, self.pattern.domain) {
            (0, _) => (u == 0).then_some(v),
            (1, _) => (v == 0).then_some(u),
            (2, Domain::Triangles) => (u + v == ONE).then_some(u),
            (2, _) => (u == ONE).then_some(v),
            _ => (v == ONE).then_some(u),
        }
    }

    fn edge(&self, edge: usize, output: &Output) -> Vec<i64> {
        let points: BTreeSet<_> = output
            .iter()
            .flatten()
            .filter_map(|&point| self.along_edge(edge, point))
            .collect();
        points.into_iter().collect()
    }

    fn touches_rim(&self, primitive: &[[i64; 2]]) -> bool {
        primitive.iter().any(|&point| {
            (0..self.outer_count()).any(|edge| self.along_edge(edge, point).is_some())
        })
    }

    /// The triangles have the right winding and cover the domain exactly once.
    fn assert_tiles_domain(&self, output: &Output) {
        if self.pattern.point_mode || self.pattern.domain == Domain::Isolines || output.is_empty() {
            return;
        }
        let sign = if self.pattern.winding == Winding::Clockwise {
            -1
        } else {
            1
        };
        let mut uses: HashMap<_, i32> = HashMap::new();
        let mut total = 0;
        for triangle in output {
            let [a, b, c] = [0, 1, 2].map(|corner| I64Vec2::from(triangle[corner]));
            let area = sign * (b - a).perp_dot(c - a);
            assert!(
                area > 0,
                "{self:?} has the flat or flipped triangle {triangle:?}"
            );
            total += area;
            for side in 0..3 {
                *uses
                    .entry((triangle[side], triangle[(side + 1) % 3]))
                    .or_default() += 1;
            }
        }
        assert_eq!(
            total,
            ONE * ONE
                * if self.pattern.domain == Domain::Quads {
                    2
                } else {
                    1
                },
            "{self:?}"
        );
        for (&(a, b), &count) in &uses {
            let is_rim = (0..self.outer_count()).any(|edge| {
                self.along_edge(edge, a)
                    .and(self.along_edge(edge, b))
                    .is_some()
            });
            assert!(
                count == 1 && uses.contains_key(&(b, a)) != is_rim,
                "{self:?} at {a:?}, {b:?}"
            );
        }
    }
}

fn parse(record: &Value) -> Case {
    let level = |value: &Value| {
        value.as_f64().map_or_else(
            || value.as_str().unwrap().parse().unwrap(),
            |level| level as f32,
        )
    };
    let choice = |field: &str, names: &[&str]| {
        names
            .iter()
            .position(|name| record[field] == *name)
            .expect(field)
    };
    Case {
        pattern: Pattern {
            domain: [Domain::Triangles, Domain::Quads, Domain::Isolines]
                [choice("domain", &["triangles", "quads", "isolines"])],
            spacing: [
                Spacing::Equal,
                Spacing::FractionalOdd,
                Spacing::FractionalEven,
            ][choice("spacing", &["equal", "fractional_odd", "fractional_even"])],
            winding: [Winding::CounterClockwise, Winding::Clockwise]
                [choice("winding", &["ccw", "cw"])],
            point_mode: record["point_mode"] == true || record["point_mode"] == 1,
        },
        outer: std::array::from_fn(|at| level(&record["outer"][at])),
        inner: std::array::from_fn(|at| level(&record["inner"][at])),
    }
}

#[test]
fn generator_matches_the_opengl_oracle() {
    let path = std::env::var("TESSELLATOR_ORACLE")
        .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/tessellator.jsonl").into());
    let text = std::fs::read_to_string(&path).expect(&path);
    let records: Vec<Value> = serde_json::Deserializer::from_str(&text)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let cases: Vec<Case> = records.iter().map(parse).collect();

    let mut compared = 0;
    for ((record, case), output) in records.iter().zip(&cases).zip(generate(&cases)) {
        case.assert_tiles_domain(&output);
        let is_fractional = case.pattern.spacing != Spacing::Equal;
        let is_isolines = case.pattern.domain == Domain::Isolines;
        let spaced = || {
            case.outer[usize::from(is_isolines)..case.outer_count()]
                .iter()
                .chain(case.used_inner())
        };
        let is_just_past_a_step = |by: f32| {
            is_fractional
                && spaced()
                    .map(|&level| case.cut(level))
                    .any(|(level, segments)| level - (segments as f32 - 2.0) <= by)
        };
        // Mesa rounds levels to 16.16 bits first, and so stays on the step below.
        if is_just_past_a_step(2f32.powi(-17)) {
            continue;
        }
        compared += 1;
        assert_eq!(output.len() as u64, record["primitive_count"], "{case:?}");
        // Mesa's short segments have no length here, so some of its vertices coincide.
        let has_least_inner = case
            .used_inner()
            .iter()
            .any(|&level| case.cut(level).1 == 1);
        if output.is_empty()
            || is_just_past_a_step(2f32.powi(-12))
            || (has_least_inner && spaced().any(|&level| level > 1.0))
        {
            continue;
        }

        let points: BTreeSet<[i64; 2]> = output.iter().flatten().copied().collect();
        assert_eq!(
            points.len() as u64,
            record["unique_vertex_count"],
            "{case:?}"
        );
        let is_close = |ours: i64, theirs: &Value, segments: usize| {
            (ours as f64 / ONE as f64 - theirs.as_f64().unwrap()).abs()
                <= if segments <= 16 { 6e-5 } else { 3e-4 }
        };
        for (edge, theirs) in record["edges"].as_array().unwrap().iter().enumerate() {
            let (ours, theirs, level) = (
                case.edge(edge, &output),
                theirs.as_array().unwrap(),
                case.outer[edge],
            );
            assert_eq!(ours.len(), theirs.len(), "edge {edge} of {case:?}");
            if case.is_fixed(level) || (is_isolines && edge == 0) {
                assert!(
                    ours.iter()
                        .zip(theirs)
                        .all(|(&a, b)| is_close(a, b, ours.len() - 1)),
                    "edge {edge} of {case:?}"
                );
            }
        }
        let Some(coords) = record["coords"].as_array() else {
            continue;
        };
        let is_matched = |[u, v]: &[i64; 2]| {
            coords
                .iter()
                .any(|theirs| is_close(*u, &theirs[0], 16) && is_close(*v, &theirs[1], 16))
        };
        if case.used_inner().iter().all(|&level| case.is_fixed(level))
            && (!is_isolines || case.is_fixed(case.outer[1]))
        {
            assert!(
                points
                    .iter()
                    .filter(|&&point| !case.touches_rim(&[point]))
                    .all(is_matched),
                "{case:?}"
            );
        }
    }
    assert!(
        compared * 2 > cases.len(),
        "only {compared} of {} recordings could be compared",
        cases.len()
    );
}

#[test]
fn level_5_9_gives_54_triangles_on_37_vertices() {
    let case = Case {
        pattern: Pattern {
            domain: Domain::Triangles,
            ..default()
        },
        outer: [5.9; 4],
        inner: [5.9; 2],
    };
    let output = generate(&[case]).remove(0);
    assert_eq!(output.len(), 54);
    assert_eq!(output.iter().flatten().collect::<BTreeSet<_>>().len(), 37);
    assert_eq!(case.edge(0, &output).len(), 7);
}

#[test]
fn generator_keeps_the_invariance_rules() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut level = || match random.u32(0..8) {
        0 => random.u32(1..65) as f32,
        1 => random.u32(1..12) as f32 + 1e-5,
        2 => 0.1 + random.f32() * 70.0,
        _ => 0.5 + random.f32() * 10.0,
    };
    let mut cases = Vec::new();
    for trial in 0..120 {
        let spacing = [
            Spacing::Equal,
            Spacing::FractionalOdd,
            Spacing::FractionalEven,
        ][trial % 3];
        let pattern = Pattern {
            domain: [Domain::Triangles, Domain::Quads][trial % 2],
            spacing,
            ..default()
        };
        let base = Case {
            pattern,
            outer: [(); 4].map(|()| level()),
            inner: [(); 2].map(|()| 1.1 + level()),
        };
        let clockwise = Case {
            pattern: Pattern {
                winding: Winding::Clockwise,
                ..pattern
            },
            ..base
        };
        let points = Case {
            pattern: Pattern {
                point_mode: true,
                ..pattern
            },
            ..base
        };
        let other_outers = Case {
            outer: [base.outer[0], level(), level(), level()],
            ..base
        };
        let all_alike = Case {
            outer: [base.outer[0]; 4],
            inner: [level(), level()],
            ..base
        };
        cases.extend([base, base, clockwise, points, other_outers, all_alike]);
    }
    let outputs = generate(&cases);
    cases
        .iter()
        .zip(&outputs)
        .for_each(|(case, output)| case.assert_tiles_domain(output));

    for (cases, outputs) in cases.chunks(6).zip(outputs.as_chunks::<6>().0) {
        let ([base, again, clockwise, points, other_outers, all_alike], case) = (outputs, cases[0]);
        let select =
            |output: &Output, keep: &dyn Fn(&[[i64; 2]]) -> bool| -> BTreeSet<BTreeSet<[i64; 2]>> {
                output
                    .iter()
                    .filter(|primitive| keep(primitive))
                    .map(|primitive| primitive.iter().copied().collect())
                    .collect()
            };
        let edge = case.edge(0, base);
        assert_eq!(base, again, "rule 1: {case:?}");
        assert_eq!(edge, case.edge(0, other_outers), "rule 2: {case:?}");
        assert!(
            edge.iter()
                .zip(edge.iter().rev())
                .all(|(a, b)| a + b == ONE),
            "rule 3: {case:?}"
        );
        assert!(
            (0..case.outer_count()).all(|other| case.edge(other, all_alike) == edge),
            "rule 4: {case:?}"
        );
        assert_eq!(
            select(base, &|_| true),
            select(clockwise, &|_| true),
            "rule 5: {case:?}"
        );
        let is_inner = |primitive: &[[i64; 2]]| !case.touches_rim(primitive);
        assert_eq!(
            select(base, &is_inner),
            select(other_outers, &is_inner),
            "rule 6: {case:?}"
        );
        let is_in_strip = |primitive: &[[i64; 2]]| {
            let on_edge: Vec<_> = primitive
                .iter()
                .filter_map(|&point| case.along_edge(0, point))
                .collect();
            on_edge.len() == 2 || on_edge.iter().any(|along| (1..ONE).contains(along))
        };
        assert_eq!(
            select(base, &is_in_strip),
            select(other_outers, &is_in_strip),
            "rule 7: {case:?}"
        );

        let vertices: BTreeSet<_> = base.iter().flatten().collect();
        assert!(
            points.len() == vertices.len()
                && points.iter().all(|point| vertices.contains(&point[0])),
            "{case:?}"
        );
        assert_fractional_lengths(&case, &edge);
    }
}

/// All segments but two are equal, and those two are no longer.
fn assert_fractional_lengths(case: &Case, edge: &[i64]) {
    let mut lengths: Vec<i64> = edge.windows(2).map(|pair| pair[1] - pair[0]).collect();
    lengths.sort_unstable();
    assert_eq!(lengths.len(), case.cut(case.outer[0]).1, "{case:?}");
    if let [short, _, full, .., longest] = lengths[..] {
        assert!(
            longest - full <= 12 && lengths[1] - short <= 2,
            "{case:?}: {lengths:?}"
        );
    }
}
