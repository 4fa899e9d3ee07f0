//! The Rust of the manual, word for word, with the variables that it leaves to the reader.

#![allow(dead_code, unused_variables, reason = "it only has to compile")]

use bevy::{core_pipeline::Skybox, prelude::*, render::render_resource::AsBindGroup};
use bevy_shadecraft::prelude::*;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Marble {}

impl Material for Marble {}

#[derive(Component)]
struct LoadingScreen;

#[rustfmt::skip]
fn warm_up(mut commands: Commands, [camera, enemy]: [Entity; 2]) {
    // Two steps: the enemy's outline with nothing on the camera, and then in fog.
    commands.entity(camera).insert(WarmUp::new(()).then(FogLighting::default()));
    commands.entity(enemy).insert(WarmUp::new(Outlined::default()).then(Outlined::default()));

    fn finish_loading(mut commands: Commands, shaders: Res<ShaderStatus>, cover: Single<Entity, With<LoadingScreen>>) {
        if shaders.is_ready() {
            commands.entity(*cover).despawn();
        }
    }
}

#[rustfmt::skip]
fn gouraud(mut commands: Commands, teapot: Handle<Mesh>, china: Handle<StandardMaterial>) {
    commands.spawn((Mesh3d(teapot), MeshMaterial3d(china), ClassicShading::GOURAUD));
}

#[rustfmt::skip]
fn glass(mut commands: Commands, ball: Handle<Mesh>, clear: Handle<StandardMaterial>) {
    commands.spawn((Mesh3d(ball), MeshMaterial3d(clear), CubeMapped::GLASS));
}

#[rustfmt::skip]
fn skies(mut commands: Commands, mut cube_maps: CubeMaps, assets: &AssetServer, camera: Entity) {
    let day = cube_maps.from_strip(assets.load("day.png"));
    let night = cube_maps.from_faces(["px", "nx", "py", "ny", "pz", "nz"].map(|face| assets.load(format!("{face}.png"))));
    commands.entity(camera).insert(Skybox { image: Some(day), brightness: 1000.0, ..default() });
}

#[rustfmt::skip]
fn fog(mut commands: Commands) {
    commands.spawn((Camera3d::default(), FogLighting::default()));
}

#[rustfmt::skip]
fn deferred(app: &mut App) {
    app.add_plugins(DeferredRenderingPlugin);
}

#[rustfmt::skip]
fn inspector(app: &mut App) {
    app.add_plugins((DefaultPlugins, ShadecraftPlugins, InspectorPlugin));
}

#[rustfmt::skip]
fn outline(mut commands: Commands, unit: Entity) {
    commands.entity(unit).insert(Outlined::new(Color::WHITE, 4.0));
}

#[rustfmt::skip]
fn ink(mut commands: Commands) {
    commands.spawn((Camera3d::default(), InkLines::default()));
}

#[rustfmt::skip]
fn own_ink(mut commands: Commands, [hero, face, sky]: [Entity; 3]) {
    commands.entity(hero).insert(Inked { color: InkColor::Shade(0.7), ..default() });
    commands.entity(face).insert(Inked { crease_angle: Some(80.0), ..default() });
    commands.entity(sky).insert(NoInk);
}

#[rustfmt::skip]
fn image_edges(mut commands: Commands, camera: Entity) {
    commands.entity(camera).insert(ImageEdges(Edges::alone(EdgeMode::STEPPED_FWIDTH)));
}

#[rustfmt::skip]
fn own_material(app: &mut App) {
    app.add_plugins((MaterialPlugin::<Marble>::default(), ShadedMaterialPlugin::<Marble>::default()));
}

#[rustfmt::skip]
fn projectors(mut commands: Commands, [film, scorch]: [Handle<Image>; 2], screen: Vec3) {
    commands.spawn((Projector::light(film), Transform::from_xyz(0.0, 3.0, 8.0).looking_at(screen, Vec3::Y)));
    commands.spawn((Projector::paint(scorch, 2.0), Transform::from_xyz(0.0, 0.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::Z)));
}

#[rustfmt::skip]
fn decals(mut commands: Commands, [cobbles, ring, unseen]: [Handle<Image>; 3], unit: Entity) {
    let down = Transform::IDENTITY.looking_to(Vec3::NEG_Y, Vec3::NEG_Z);

    // A road, in pieces of 4 m.
    for piece in 0..20 {
        commands.spawn((Projector::paint(cobbles.clone(), 4.0), down.with_translation(vec3(0.0, 0.0, 4.0 * piece as f32))));
    }

    // A ring at a unit's feet, which keeps its colour at night.
    commands.entity(unit).insert(NoPaint).with_child((Projector::marker(ring, 1.5), down));

    // The fog of war for a map of 200 m, over walls and units too.
    commands.spawn((Projector::fog_of_war(unseen, 200.0), down));
}

#[rustfmt::skip]
fn bound_decals(mut commands: Commands, blood: Handle<Image>, place_on_door: Transform, door: Entity) {
    commands.spawn((Projector::paint(blood, 0.5), place_on_door, PaintOn(door), ChildOf(door)));
}

#[rustfmt::skip]
fn surfaces(mut commands: Commands, rock: Handle<Mesh>, stone: Handle<StandardMaterial>, cracks: Handle<Image>) {
    commands.spawn((Mesh3d(rock), MeshMaterial3d(stone), FlatShaded, Bump::new(cracks, 0.02)));
}

#[rustfmt::skip]
fn chunks(mut commands: Commands, meshes: &mut Assets<Mesh>, stones: Displacement, grass: Handle<StandardMaterial>, chunks: Vec<(Vec3, Handle<Image>)>) {
    let terrain = commands.spawn((Transform::IDENTITY, Visibility::default(), DetailDisplacement(stones))).id();
    let square = meshes.add(Plane3d::default().mesh().size(512.0, 512.0));
    for (center, map) in chunks {
        let place = Transform::from_translation(center);
        commands.spawn((Mesh3d(square.clone()), MeshMaterial3d(grass.clone()), Displacement::new(map, 900.0), place, ChildOf(terrain)));
    }
}

#[rustfmt::skip]
fn dig(mut commands: Commands, terrain: Entity, center: Vec2, depth: f32) {
    commands.queue(EditGround::new(terrain, center, 5.0, move |point| {
        point.y - depth * (1.0 - point.xz().distance(center) / 5.0)
    }));
    commands.entity(terrain).observe(|changed: On<GroundChanged>, ground: Ground| {
        let area = Rect::from_corners(changed.bounds.min.xz(), changed.bounds.max.xz());
        let heights = ground.height_grid(changed.mesh, area, uvec2(33, 33)); // for that part's collider
    });
}

#[rustfmt::skip]
fn subdivide(mut commands: Commands, cage: Handle<WorldAsset>) {
    commands.spawn((WorldAssetRoot(cage), Tessellated::subdivision_surface()));
}

#[rustfmt::skip]
fn road(mut commands: Commands, materials: &mut Assets<StandardMaterial>, chunk: Entity, splat: Handle<Image>) {
    let painted = StandardMaterial { base_color_texture: Some(splat.clone()), alpha_mode: AlphaMode::Mask(0.5), ..default() };
    commands.entity(chunk).insert((MeshMaterial3d(materials.add(painted)), DisplacementMask::new(splat)));
}

#[rustfmt::skip]
fn sea(mut commands: Commands, plane: Handle<Mesh>, water: Handle<StandardMaterial>) {
    commands.spawn((Mesh3d(plane), MeshMaterial3d(water), Tessellated::edge_length(14.0, 3.0)));
}

#[rustfmt::skip]
fn collider(mut commands: Commands, square: Handle<Mesh>, displacement: Displacement, place: Transform, terrain: Entity) {
    let coarse = Tessellated { detail: Detail::Distance(0.1), ..default() };
    commands
        .spawn((Mesh3d(square), displacement, place, ChildOf(terrain), coarse, Visibility::Hidden, BakeTessellation))
        .observe(|baked: On<TessellationBaked>| { /* make a collider from `baked.mesh` */ });
}

#[rustfmt::skip]
fn round(mut commands: Commands, fox: Handle<WorldAsset>) {
    commands.spawn((WorldAssetRoot(fox), Tessellated::default()));
}

#[rustfmt::skip]
fn displace(mut commands: Commands, plane: Handle<Mesh>, grass: Handle<StandardMaterial>, heights: Handle<Image>) {
    commands.spawn((Mesh3d(plane), MeshMaterial3d(grass), Displacement::new(heights, 40.0)));
}

#[rustfmt::skip]
fn patches(mut commands: Commands, assets: &AssetServer, china: Handle<StandardMaterial>) {
    commands.spawn((PatchSurface(assets.load("teapot.bpt")), MeshMaterial3d(china)));
}

#[rustfmt::skip]
fn toon(mut commands: Commands, knight: Handle<WorldAsset>) {
    commands.spawn((WorldAssetRoot(knight), ToonShading::default()));
}

#[rustfmt::skip]
fn stages(mut commands: Commands, assets: &AssetServer, water: Handle<StandardMaterial>) {
    let corners = vec![vec4(0.0, 0.0, 0.0, 1.0), vec4(2.0, 0.0, 0.0, 1.0)];
    let patches = Patches::new(1, corners).expect("each patch has one point");
    let pattern = Pattern { domain: Domain::Quads, spacing: Spacing::FractionalOdd, ..default() };
    let stages = PatchShader { shader: assets.load("wave.wgsl"), pattern, reach: Some(1.5), ..default() };
    commands.spawn((PatchSurface(assets.add(patches)), stages, MeshMaterial3d(water)));
}

#[rustfmt::skip]
fn fog_in_water_and_on_planets(mut commands: Commands, [camera, level, moon]: [Entity; 3], surface_height: f32) {
    commands.entity(camera).insert(FogLighting { ceiling: surface_height, ..FogLighting::SEA });
    commands.entity(level).insert(FogAnchor::default());
    commands.entity(moon).insert(FogAnchor::planet(6000.0));
}

#[derive(Component)]
struct Plate {
    opacity: f32,
}

#[rustfmt::skip]
fn fade_plates(fog: FogQuery, camera: Single<Entity, With<FogLighting>>, mut plates: Query<(&mut Plate, &GlobalTransform)>) {
    for (mut plate, place) in &mut plates {
        plate.opacity = fog.transmittance_to(*camera, place.translation()).max_element();
    }
}

#[rustfmt::skip]
fn toon_day(sun: &mut DirectionalLight, ambient: &mut GlobalAmbientLight, height: f32) {
    // The height is the sine of the sun's elevation.
    sun.illuminance = 5000.0 * (10.0 * height).clamp(0.0, 1.0);
    ambient.brightness = 90.0.lerp(480.0, (height + 0.3).clamp(0.0, 1.0));
}

#[rustfmt::skip]
fn toon_face(mut commands: Commands, assets: Res<AssetServer>, head: Entity) {
    use bevy::image::ImageLoaderSettings;
    let linear = |settings: &mut ImageLoaderSettings| settings.is_srgb = false;
    let shift_map = Some(assets.load_builder().with_settings(linear).load("face_shift.png"));
    let shade = Color::linear_rgb(0.5, 0.26, 0.26);
    commands.entity(head).insert(ToonShading { shift_map, shade, threshold: 0.0, ..default() });
}
