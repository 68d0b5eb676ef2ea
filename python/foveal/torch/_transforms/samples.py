"""Counts the samples of an ImageFolder that the other hooks have sped up."""

import sys
from typing import Any

from foveal._takeover import Function, FunctionHook
from foveal._takeover.counts import SAMPLES_ROW
from foveal._takeover.hook import served_seconds


class CountSamples(FunctionHook):
    name = SAMPLES_ROW
    module = "torchvision.datasets.folder"
    function = "DatasetFolder.__getitem__"

    def replacement(self) -> Function:
        original, count = self.original, self.count
        image_folder = sys.modules[self.module].ImageFolder

        def get_sample(dataset: Any, /, *arguments: Any, **keywords: Any) -> Any:
            before = served_seconds()
            sample = original(dataset, *arguments, **keywords)
            if isinstance(dataset, image_folder):
                seconds = served_seconds() - before
                count.serve(seconds) if seconds else count.screen_out("no call for it was served")
            return sample

        return get_sample
