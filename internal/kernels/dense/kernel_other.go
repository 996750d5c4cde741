package dense

func vectorKernels() []kernel { return nil }
