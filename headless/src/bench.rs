//! Times whole frames of several apps in turn, so that a noisy machine disturbs them all alike.

use std::{
    error::Error,
    path::PathBuf,
    time::{Duration, Instant},
};

use bevy::{
    camera::{RenderTarget, ShadowLodOrigin},
    prelude::*,
    render::{
        RenderApp,
        render_resource::TextureFormat,
        renderer::{RenderAdapterInfo, RenderGraph, RenderGraphSystems},
    },
};
use clap::Parser;
use serde_json::{Value, json};

use crate::Headless;

pub const SIZE: UVec2 = uvec2(1280, 720);

const LEAST_TIME: Duration = Duration::from_secs(2);

/// A name for the command line, and what it measures.
pub type Case = (&'static str, fn(&mut Report));

#[derive(Parser)]
struct Options {
    /// Write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Keep the results that the file already has
    #[arg(long)]
    append: bool,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
    /// All by default
    cases: Vec<String>,
}

/// The milliseconds of one app's frame in each round.
#[derive(Clone)]
pub struct Times(Vec<f64>);

#[derive(Default)]
pub struct Report {
    rows: Vec<Value>,
    adapter: String,
}

/// When the last frame was ready to be submitted.
#[derive(Resource)]
struct Recorded(Instant);

/// One side of a comparison.
#[derive(Deref, DerefMut)]
pub struct Scene {
    #[deref]
    pub app: Headless,
    pub camera: Entity,
    pub target: Handle<Image>,
}

pub fn main(cases: &[Case]) -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let names: Vec<_> = cases.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = options
        .cases
        .iter()
        .find(|name| !names.contains(&name.as_str()))
    {
        return Err(format!(
            "there is no case {unknown}; these are: {}",
            names.join(", ")
        )
        .into());
    }
    let mut report = Report::default();
    if let Some(path) = options.json.as_ref().filter(|_| options.append) {
        report.rows = serde_json::from_slice(&std::fs::read(path)?)?;
    }
    for (name, measure) in cases {
        if options.cases.is_empty() || options.cases.iter().any(|wanted| wanted == name) {
            measure(&mut report);
        }
    }
    println!("on {}", report.adapter);
    Ok(options.json.map_or(Ok(()), |path| {
        std::fs::write(path, format!("{:#}\n", Value::from(report.rows)))
    })?)
}

impl From<Vec<f64>> for Times {
    fn from(milliseconds: Vec<f64>) -> Self {
        Self(milliseconds)
    }
}

impl Times {
    fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) * percent / 100]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// Between the quartiles.
    fn spread(&self) -> f64 {
        self.percentile(75) - self.percentile(25)
    }

    /// What this app takes beyond `base`, round by round.
    pub fn added_to(&self, base: &Self) -> Self {
        Self(
            self.0
                .iter()
                .zip(&base.0)
                .map(|(with, without)| with - without)
                .collect(),
        )
    }
}

impl Report {
    /// Each frame includes the wait for the GPU.
    pub fn interleave<const N: usize>(
        &mut self,
        rounds: usize,
        scenes: [&mut Scene; N],
    ) -> [Times; N] {
        self.time(rounds, scenes, |scene| {
            scene.frame().expect("the frame renders");
            Instant::now()
        })
    }

    /// Each frame ends when its commands are recorded; a software driver starts drawing as they are submitted.
    pub fn interleave_cpu<const N: usize>(
        &mut self,
        rounds: usize,
        scenes: [&mut Scene; N],
    ) -> [Times; N] {
        self.time(rounds, scenes, |scene| {
            scene.frame().expect("the frame renders");
            scene.render_world().resource::<Recorded>().0
        })
    }

    /// A fast device gets more than `rounds`. `frame` returns when the time ends.
    fn time<const N: usize>(
        &mut self,
        rounds: usize,
        scenes: [&mut Scene; N],
        frame: fn(&mut Scene) -> Instant,
    ) -> [Times; N] {
        let info = scenes[0].world().resource::<RenderAdapterInfo>();
        self.adapter = format!("{} ({})", info.name, info.driver_info);
        let mut times = [const { Times(Vec::new()) }; N];
        let began = Instant::now();
        for round in (0..).take_while(|&round| round < rounds || began.elapsed() < LEAST_TIME) {
            // The first to run changes, so that none always follows the same one.
            for index in (0..N).map(|step| (step + round) % N) {
                let start = Instant::now();
                let end = frame(scenes[index]);
                times[index].0.push((end - start).as_secs_f64() * 1e3);
            }
        }
        times
    }

    /// Prints one result, with any further figures in `details`, and keeps it for the JSON file.
    pub fn add(&mut self, case: &str, ours: &Times, baseline: &Times, details: &[(&str, f64)]) {
        let ratio = ours.median() / baseline.median();
        print!(
            "{case:24} {:8.2} ms ± {:<6.2} against {:8.2} ms ± {:<6.2} ratio {ratio:.3}",
            ours.median(),
            ours.spread() / 2.0,
            baseline.median(),
            baseline.spread() / 2.0
        );
        let mut row = json!({
            "case": case, "ours_ms": ours.median(), "baseline_ms": baseline.median(), "ratio": ratio,
            "ours_spread_ms": ours.spread(), "baseline_spread_ms": baseline.spread(), "adapter": self.adapter,
        });
        for &(name, value) in details {
            print!("  {name} {value:.3}");
            row[name] = value.into();
        }
        println!();
        self.rows.push(row);
    }
}

impl Scene {
    /// An empty world with one camera, and whatever plugins `configure` adds.
    pub fn new(size: UVec2, configure: impl FnOnce(&mut App)) -> Self {
        let mut app = App::new();
        configure(app.add_plugins(crate::plugins()));
        let note_time = |mut recorded: ResMut<Recorded>| recorded.0 = Instant::now();
        let note_time = note_time
            .after(RenderGraphSystems::Render)
            .before(RenderGraphSystems::Submit);
        app.sub_app_mut(RenderApp)
            .insert_resource(Recorded(Instant::now()))
            .add_systems(RenderGraph, note_time);
        let mut app = Headless::new(app);
        let target = app.target(size, TextureFormat::Rgba8UnormSrgb);
        let place = Transform::from_xyz(0.0, 9.0, 22.0).looking_at(vec3(0.0, 0.0, 3.0), Vec3::Y);
        let camera = app
            .world_mut()
            .spawn((
                Camera3d::default(),
                RenderTarget::from(target.clone()),
                ShadowLodOrigin,
                place,
            ))
            .id();
        Self {
            app,
            camera,
            target,
        }
    }

    pub fn on_camera(&mut self, bundle: impl Bundle) {
        let camera = self.camera;
        self.world_mut().entity_mut(camera).insert(bundle);
    }

    pub fn add_sun(&mut self) -> Entity {
        let sun = DirectionalLight {
            shadow_maps_enabled: true,
            ..default()
        };
        self.world_mut()
            .spawn((
                sun,
                Transform::default().looking_to(vec3(-0.4, -0.8, 0.45), Vec3::Y),
            ))
            .id()
    }

    /// The usual scene: a floor with a grid of `count` copies of a mesh of radius 1, 20 m across.
    pub fn add_objects(&mut self, count: u32, mesh: Mesh) -> Vec<Entity> {
        let world = self.world_mut();
        let material =
            MeshMaterial3d(world.add_asset::<StandardMaterial>(Color::srgb(0.6, 0.55, 0.5)));
        let (floor, mesh) = (
            world.add_asset(Plane3d::default().mesh().size(80.0, 80.0)),
            world.add_asset(mesh),
        );
        world.spawn((Mesh3d(floor), material.clone()));
        let side = count.isqrt();
        let pitch = 20.0 / side as f32;
        let place = |index: u32| {
            let cell = (uvec2(index % side, index / side).as_vec2() + 0.5) * pitch - 10.0;
            Transform::from_xyz(cell.x, 0.35 * pitch, cell.y).with_scale(Vec3::splat(0.35 * pitch))
        };
        (0..count)
            .map(|index| {
                world
                    .spawn((Mesh3d(mesh.clone()), material.clone(), place(index)))
                    .id()
            })
            .collect()
    }

    /// Spheres of 320 triangles.
    pub fn add_spheres(&mut self, count: u32) -> Vec<Entity> {
        self.add_objects(
            count,
            Sphere::new(1.0)
                .mesh()
                .ico(3)
                .expect("three subdivisions fit"),
        )
    }

    /// Waits for pipelines. If `SHADECRAFT_PICTURES` names a folder, the picture is saved there.
    pub fn ready(mut self, name: &str) -> Self {
        self.settle().expect("the scene renders");
        if let Some(folder) = std::env::var_os("SHADECRAFT_PICTURES") {
            self.read(&self.target)
                .save(PathBuf::from(folder).join(format!("{name}.png")))
                .expect("the folder exists");
        }
        self
    }
}
