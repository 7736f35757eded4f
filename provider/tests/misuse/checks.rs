#[derive(noodle::Args, serde::Deserialize)]
struct Call {
    #[noodle(check = "self >= ")]
    broken: u8,
    #[noodle(check = "value > 1")]
    other_name: u8,
    #[noodle(message = "too big")]
    no_check: u8,
    #[noodle(check = "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[self]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]")]
    deep: bool,
}

#[derive(noodle::Args, serde::Deserialize)]
enum Step {
    #[noodle(check = "self.seconds > 0")]
    Wait { seconds: u8 },
}

fn main() {}
