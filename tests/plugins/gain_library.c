double get_gain(void) { return GAIN; }
