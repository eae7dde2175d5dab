"""One colour per filter and per role, from the colour-blind-safe set of Okabe and Ito."""

COLOURS = {
    "truth": "#000000",
    "observed": "#7F7F7F",
    "Grid": "#000000",
    "Trivial": "#7F7F7F",
    "KF": "#8C6D31",
    "EKF": "#E69F00",
    "UKF": "#56B4E9",
    "PF": "#009E73",
    "PF-EKF": "#CC79A7",
    "UPF": "#0072B2",
    "prior": "#009E73",
    "likelihood": "#D55E00",
    "posterior": "#000000",
    "proposal": "#0072B2",
}
