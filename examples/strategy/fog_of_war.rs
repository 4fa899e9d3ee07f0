//! Darkens all that the player's units and tower cannot see, with one projector over the whole map.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::textures;

use crate::{town, units::Unit};

const TEXELS: u32 = 128;
/// In metres.
const SIGHT: f32 = 14.0;
const UNSEEN: Srgba = Srgba::rgb(0.42, 0.44, 0.6);

#[derive(Component)]
struct FogOfWar;

pub fn plugin(app: &mut App) {
    let has_moved = any_match_filter::<(With<Unit>, Changed<Transform>)>;
    app.add_systems(Startup, spawn).add_systems(
        PostUpdate,
        redraw.run_if(has_moved).before(ShadecraftSystems::Check),
    );
}

fn spawn(mut commands: Commands, images: Res<Assets<Image>>) {
    commands.spawn((
        Name::new("Fog of war"),
        FogOfWar,
        Projector::fog_of_war(images.reserve_handle(), town::SIDE),
        Transform::IDENTITY.looking_to(Vec3::NEG_Y, Vec3::NEG_Z),
    ));
}

fn redraw(
    projector: Single<&Projector, With<FogOfWar>>,
    units: Query<&Transform, With<Unit>>,
    mut images: ResMut<Assets<Image>>,
) -> Result {
    let eyes = Vec::from_iter(
        units
            .iter()
            .map(|unit| unit.translation.xz())
            .chain([town::TOWER]),
    );
    let picture = textures::colors(UVec2::splat(TEXELS), |uv| {
        let at = (uv - 0.5) * town::SIDE;
        let nearest = eyes
            .iter()
            .map(|eye| eye.distance_squared(at))
            .fold(f32::MAX, f32::min);
        UNSEEN.with_alpha(((nearest.sqrt() - SIGHT) / 4.0 + 1.0).clamp(0.0, 1.0))
    });
    Ok(images.insert(&projector.slide, picture)?)
}
