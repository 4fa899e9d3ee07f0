#define_import_path bevy_shadecraft::fog::harmonics

// The first nine real spherical harmonics, scaled so that the square of each has a mean of 1.
fn harmonics(d: vec3<f32>) -> array<f32, 9> {
    return array(
        1.0,
        1.7320508 * d.x,
        1.7320508 * d.y,
        1.7320508 * d.z,
        3.8729833 * d.x * d.y,
        3.8729833 * d.y * d.z,
        3.8729833 * d.z * d.x,
        1.9364917 * (d.x * d.x - d.z * d.z),
        1.118034 * (3.0 * d.y * d.y - 1.0),
    );
}
