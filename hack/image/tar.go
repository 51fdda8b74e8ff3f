package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// epoch stands for every time, so that one source gives one digest.
var epoch = time.Unix(0, 0).UTC()

// entry is a file in a tar. Only its content comes from the disk.
type entry struct {
	name, from string
	mode       int64
}

// writeArchive writes an OCI image layout that holds the index, as one tar file.
func writeArchive(path, tag string, index v1.ImageIndex, scratch string) error {
	dir := filepath.Join(scratch, "layout")
	images, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := images.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag})); err != nil {
		return err
	}
	var files []entry
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, entry{name: name, from: filepath.Join(dir, name), mode: 0o644})
		}
		return err
	})
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(out, files), out.Close())
}

func writeTarGzip(path string, files []entry) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(out)
	return errors.Join(writeTar(compressor, files), compressor.Close(), out.Close())
}

func writeTar(out io.Writer, files []entry) error {
	w := tar.NewWriter(out)
	for _, file := range files {
		content, err := os.ReadFile(file.from)
		if err != nil {
			return err
		}
		if err := w.WriteHeader(&tar.Header{Name: file.name, Mode: file.mode, Size: int64(len(content)), ModTime: epoch}); err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return w.Close()
}
