//! The inspector, in a real window under Xvfb and with a real pointer.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use bevy::{
    camera::RenderTarget, prelude::*, render::render_resource::TextureFormat, winit::WinitPlugin,
};
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, PrimaryEguiContext, egui};
use bevy_shadecraft::{inspector::rust_source, prelude::*};

/// Each piece of text on the screen, and its middle.
#[derive(Resource, Clone, Default)]
struct Texts(Arc<Mutex<Vec<(String, Vec2)>>>);

type Errand = Box<dyn FnOnce(&mut World) + Send>;

/// Works the window from another thread.
struct User {
    texts: Texts,
    errands: mpsc::Sender<Errand>,
    display: String,
}

struct Display(Child);

impl Drop for Display {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl User {
    fn ask<T: Send + 'static>(&self, question: impl FnOnce(&mut World) -> T + Send + 'static) -> T {
        let (sender, answer) = mpsc::channel();
        self.errands
            .send(Box::new(move |world| sender.send(question(world)).unwrap()))
            .unwrap();
        answer.recv().unwrap()
    }

    fn wait_for<T>(&self, what: &str, mut find: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            self.ask(|_| ());
            if let Some(found) = find() {
                return found;
            }
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "no {what} among {:?}",
                self.texts.0.lock().unwrap()
            );
        }
    }

    /// egui takes what lasts longer than 0.8 s for a drag, so a click is sent in one piece.
    fn act(&self, actions: &str) {
        let status = Command::new("xdotool")
            .args(actions.split(' '))
            .env("DISPLAY", &self.display)
            .status();
        assert!(status.expect("xdotool is installed").success());
        (0..4).for_each(|_| self.ask(|_| ()));
    }

    fn point_at(&self, at: Vec2) {
        self.act(&format!("mousemove {:.0} {:.0}", at.x, at.y));
    }

    /// The `index`th from the top that starts so.
    fn find(&self, start: &str, index: usize) -> Vec2 {
        self.wait_for(start, || {
            let texts = self.texts.0.lock().unwrap();
            texts
                .iter()
                .filter(|(text, _)| text.starts_with(start))
                .nth(index)
                .map(|(_, at)| *at)
        })
    }

    fn click(&self, start: &str, index: usize) {
        self.point_at(self.find(start, index));
        self.act("click 1");
    }

    fn try_everything(&self, ball: Entity, camera: Entity) {
        self.find("Click a mesh", 0);
        self.point_at(vec2(500.0, 400.0));
        self.act("click 1");
        self.find("the ball", 0);
        assert_eq!(
            self.ask(|world| world.resource::<Inspector>().selected),
            Some(ball)
        );

        // A click on the empty scene only closes the menu.
        self.click("Add", 0);
        self.point_at(vec2(700.0, 700.0));
        self.act("click 1");
        assert_eq!(
            self.ask(|world| world.resource::<Inspector>().selected),
            Some(ball)
        );

        self.click("Add", 0);
        self.point_at(self.find("FlatShaded", 0));
        self.act("click --repeat 9 5");
        (0..30).for_each(|_| self.ask(|_| ()));
        self.click("Outlined", 0);
        let outline = || self.ask(move |world| world.get::<Outlined>(ball).copied());
        assert_eq!(outline(), Some(Outlined::default()));
        self.point_at(self.find("3.0", 0));
        for action in [
            "mousedown 1",
            "mousemove_relative 30 0",
            "mousemove_relative 30 0",
            "mouseup 1",
        ] {
            self.act(action);
        }
        self.click("Outside", 0);
        self.click("Inside", 0);
        let edited = outline().unwrap();
        assert!(
            edited.width > 3.3 && edited.side == OutlineSide::Inside,
            "{edited:?}"
        );

        self.click("Copy as Rust", 0);
        let copied = arboard::Clipboard::new().unwrap().get_text().unwrap();
        assert!(
            copied.contains(&format!(
                "Outlined {{ width: {:?}, side: OutlineSide::Inside, ..default() }}",
                edited.width
            )),
            "{copied}"
        );
        self.click("Cost", 0);
        self.find("line_ids", 0);
        self.click("Remove", 0);
        assert_eq!(outline(), None);

        self.click("Add", 1);
        self.click("DerivativeView", 0);
        self.find("+Z", 0);
        assert!(self.ask(move |world| world.entity(camera).contains::<DerivativeView>()));

        // The panel moves to a new camera on top, while the first goes on drawing.
        let overlay = self.ask(|world| {
            let camera = Camera {
                order: 1,
                ..default()
            };
            world.spawn((Camera2d, camera, Msaa::Off)).id()
        });
        self.point_at(vec2(700.0, 700.0));
        self.find("the ball", 0);
        assert!(self.ask(move |world| world.entity(overlay).contains::<PrimaryEguiContext>()));
    }
}

fn read_texts(mut contexts: EguiContexts, texts: Res<Texts>) -> Result {
    let context = contexts.ctx_mut()?;
    let layers: Vec<_> = context.memory(|memory| memory.layer_ids().collect());
    let mut found: Vec<(String, Vec2)> = context.graphics(|graphics| {
        let shapes = layers
            .iter()
            .filter_map(|&layer| graphics.get(layer))
            .flat_map(|list| list.all_entries());
        let texts = shapes.filter_map(|clipped| match &clipped.shape {
            egui::Shape::Text(text) => Some((
                text.galley.text().into(),
                text.visual_bounding_rect().center(),
            )),
            _ => None,
        });
        texts.map(|(text, at)| (text, vec2(at.x, at.y))).collect()
    });
    found.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    *texts.0.lock().unwrap() = found;
    Ok(())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Xvfb")]
fn a_user_picks_adds_edits_copies_and_removes() {
    let server = Command::new("Xvfb")
        .args(["-displayfd", "1", "-screen", "0", "800x800x24"])
        .stdout(Stdio::piped())
        .spawn();
    let mut server = Display(server.expect("Xvfb is installed; `tools/test` does that"));
    let display = format!(
        ":{}",
        BufReader::new(server.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
    );
    // SAFETY: the other tests of this binary read the environment only through `std::env`, which locks.
    unsafe { std::env::set_var("DISPLAY", &display) };

    let mut app = App::new();
    let window = Window {
        resolution: uvec2(800, 800).into(),
        position: WindowPosition::At(IVec2::ZERO),
        ..default()
    };
    let plugins = (DefaultPlugins.set(WinitPlugin {
        run_on_any_thread: true,
    }))
    .set(WindowPlugin {
        primary_window: Some(window),
        ..default()
    })
    .disable::<bevy::log::LogPlugin>();
    app.add_plugins((plugins, ShadecraftPlugins, InspectorPlugin));
    let world = app.world_mut();
    let (mesh, material) = (
        world.add_asset(Sphere::new(1.0)),
        world.add_asset::<StandardMaterial>(Color::WHITE),
    );
    let ball = world
        .spawn((
            Name::new("the ball"),
            Mesh3d(mesh),
            MeshMaterial3d(material),
            Transform::from_xyz(1.0, 0.0, -9.0),
        ))
        .id();
    let camera = world.spawn((Camera3d::default(), Msaa::Off)).id();

    let (texts, (errands, inbox)) = (Texts::default(), mpsc::channel::<Errand>());
    let inbox = Mutex::new(inbox);
    app.insert_resource(texts.clone())
        .insert_resource(bevy::winit::WinitSettings::continuous())
        .add_systems(
            EguiPrimaryContextPass,
            read_texts.after(bevy_shadecraft::inspector::InspectorSystems),
        )
        .add_systems(Last, move |world: &mut World| {
            match inbox.lock().unwrap().try_recv() {
                Ok(errand) => errand(world),
                Err(mpsc::TryRecvError::Disconnected) => _ = world.write_message(AppExit::Success),
                Err(mpsc::TryRecvError::Empty) => {}
            }
        });
    let user = thread::spawn(move || {
        User {
            texts,
            errands,
            display,
        }
        .try_everything(ball, camera)
    });
    assert_eq!(app.run(), AppExit::Success);
    user.join().unwrap();
}

#[test]
fn the_game_may_add_egui_itself_before_or_after() {
    for is_first in [true, false] {
        let mut app = App::new();
        app.add_plugins((
            headless::plugins().set(WindowPlugin::default()),
            ShadecraftPlugins,
        ));
        match is_first {
            true => app.add_plugins((EguiPlugin::default(), InspectorPlugin)),
            false => app.add_plugins((InspectorPlugin, EguiPlugin::default())),
        };
        let texts = Texts::default();
        app.insert_resource(texts.clone()).add_systems(
            EguiPrimaryContextPass,
            read_texts.after(bevy_shadecraft::inspector::InspectorSystems),
        );
        app.world_mut()
            .spawn((Camera3d::default(), InkLines::default()));
        let mut app = headless::Headless::new(app);
        (0..5).for_each(|_| app.frame().unwrap());
        assert!(
            texts
                .0
                .lock()
                .unwrap()
                .iter()
                .any(|(text, _)| text == "InkLines")
        );
    }
}

#[test]
fn the_panel_outlives_the_first_camera_and_stays_off_render_targets_and_minimaps() {
    let mut app = App::new();
    app.add_plugins((
        headless::plugins().set(WindowPlugin::default()),
        ShadecraftPlugins,
        InspectorPlugin,
    ));
    let mut app = headless::Headless::new(app);
    let slide = app.target(uvec2(8, 8), TextureFormat::Rgba8UnormSrgb);
    app.world_mut()
        .spawn((Camera3d::default(), RenderTarget::from(slide)));
    for _ in 0..2 {
        (0..2).for_each(|_| app.frame().unwrap());
        let camera = app.world_mut().spawn(Camera3d::default()).id();
        let minimap = Camera {
            order: 1,
            viewport: Some(default()),
            ..default()
        };
        let minimap = app.world_mut().spawn((Camera3d::default(), minimap)).id();
        (0..3).for_each(|_| app.frame().unwrap());
        app.world_mut().despawn(minimap);
        assert!(app.world().entity(camera).contains::<PrimaryEguiContext>());
        app.world_mut().despawn(camera);
    }
}

#[test]
fn what_is_copied_is_the_rust_that_makes_it() {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        AssetPlugin::default(),
        ImagePlugin::default(),
    ));
    let assets = app.world().resource::<AssetServer>().clone();
    macro_rules! assert_round_trip {
        ($($component:expr,)*) => {
            let entity = app.world_mut().spawn(($($component,)*)).id();
            let tokens = |text: &str| text.replace([' ', '\n', ','], "");
            assert_eq!(tokens(&rust_source(app.world().entity(entity))), tokens(stringify!(($($component,)*))));
        };
    }
    assert_round_trip!(
        FlatShaded { smoothness: 0.5 },
        Bump {
            map: assets.load("cracks.png"),
            mapping: BumpMapping::Uv(bevy::math::Affine2::from_cols_array(&[
                2.0, 0.0, 0.0, 2.0, 0.0, 0.0
            ])),
            ..default()
        },
        DerivedTangents,
        BackFace {
            color: Some(Color::linear_rgba(1.0, 0.5, 0.0, 1.0))
        },
        DerivativeView::MipLevel,
        OptOut::<Tessellated>::default(),
        FogRegion {
            shape: RegionShape::Box,
            wind: Vec3::new(1.0, 0.0, -2.0),
            ..default()
        },
        FogGlow(2.0),
        FogLighting {
            falloff: FogShape::Exponential {
                visibility: f32::INFINITY
            },
            dims_lights: false,
            ..default()
        },
    );

    let generated = Bump::new(assets.add(Image::default()), 0.1);
    let source = rust_source(app.world_mut().spawn(generated).as_readonly());
    assert!(source.contains("map: todo!("), "{source}");
}
